/* Writes a record to the calling thread's ring. Runs in the signal handler, or in a hook. */
#include "agent/record/record.h"

#include "agent/unwind/unwind.h"

_Static_assert(HANDLER_STACK_SIZE >= 2 * UNWIND_STACK_NEED, "the unwinder has room");

_Atomic bool recording_is_over;
static void (*on_record)(bool ring_is_half_full);

void record_init(void (*recorded)(bool ring_is_half_full))
{
    on_record = recorded;
}

static struct record *begin(struct thread *thread, const struct record *values,
                            struct unwind_result *stack)
{
    struct record *record = thread->is_recording
                                ? NULL
                                : ring_reserve(&thread->ring, MOST_LABEL_WORDS + WIRE_MAX_DEPTH);
    if (!record) {
        thread->lost_samples += values->count;
        return NULL;
    }
    thread->is_recording = true;
    *record = *values;
    record->label_words = (uint16_t)labels_pack(&thread->labels, record_labels(record));

    /* One place is left for a marker. */
    *stack = (struct unwind_result){.addresses = record_addresses(record),
                                    .capacity = WIRE_MAX_DEPTH - 1};
    return record;
}

static void commit(struct thread *thread, struct record *record, const struct unwind_result *stack)
{
    record->depth = (uint16_t)stack->depth;
    record->whole = stack->whole;
    enclosing_calls_find(&record->enclosing, thread, stack);
    if (!stack->at_relay)
        thread_note_sighting(thread, stack->whole ? SIGHTING_WHOLE : SIGHTING_TOP);

    /* Once for each harvest, which spares the sender a visit to /proc. */
    if (thread->ring.written == thread->ring.read)
        thread_read_own_name(thread);
    on_record(ring_commit(&thread->ring, record));
    thread->is_recording = false;
}

void record_interrupted(struct thread *thread, const struct record *values,
                        const ucontext_t *context)
{
    struct unwind_result stack;
    struct record *record = begin(thread, values, &stack);
    if (!record)
        return;
    unwind_interrupted(context, &stack);
    commit(thread, record, &stack);
}

/* If the walk never reached that address, it is all that is kept. */
static void drop_frames_before(struct unwind_result *stack, uintptr_t leaf)
{
    size_t skipped = 0;
    while (skipped < stack->depth && stack->addresses[skipped] != leaf)
        skipped++;
    stack->depth -= skipped;
    bytes_copy(stack->addresses, stack->addresses + skipped, stack->depth * sizeof leaf);
    if (!stack->depth) {
        stack->addresses[stack->depth++] = leaf;
        stack->whole = false;
    }
}

void record_call(const struct record *values, uintptr_t return_address)
{
    struct thread *thread = recording_is_over ? NULL : thread_current();
    if (!thread)
        return;
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    struct unwind_result stack;
    struct record *record = begin(thread, values, &stack);
    if (record) {
        unwind_here(&stack);
        drop_frames_before(&stack, return_address - 1);
        commit(thread, record, &stack);
    }
    sys_signal_mask(signals);
}
