/* Shares a fixed amount of buffer among the busiest threads, and reads it in time. Runs in the
 * sender, but for watch_keep_labels. */
#include "agent/sources/kernel/watch.h"

#include <stdatomic.h>

#include "agent/sources/cpu/cpu.h"
#include "agent/sources/kernel/pending.h"

enum {
    MOST_WATCHES = 256,
    MOST_BUFFER_BYTES = 64 << 20,
    IDLE_WATCHES = 32,               /* past these, or half of the bytes, a thread must be busy */
    LONGEST_IDLE_NS = NS_PER_SECOND, /* before a busy thread may take its place */
    LABELS_WAIT_NS = 100 * NS_PER_MS,

    /* Waking to read costs more than the reading. With more busy threads than this, they share that
     * cost, and the allowance of memory is better spent on having an event for each. */
    MOST_ROOMY_WATCHES = 4,
    SAMPLES_BEFORE_ROOM = 100,
};

struct watch {
    struct event event;
    struct thread *thread;
    size_t index;
    int64_t sampled_ns; /* when it was last found to have a sample */
    bool copies_deep_stacks;
    bool needs_deeper_copy;
    bool is_roomy;
    uint64_t samples;

    /* Labels that the thread has replaced. A record's detail is the event's position then. */
    uint64_t labels_kept_until;
    struct ring old_labels;
};

struct thread_watch {
    struct watch *_Atomic watch;
    _Atomic bool is_in_use; /* by the thread itself, so it must stay mapped */
};

DEFINE_PART(thread, thread_watch, part_of);

static struct watch *all_watches[MOST_WATCHES];

static struct {
    size_t count;
    size_t roomy_count;
    size_t buffer_bytes;
    int64_t next_read_ns;
    struct vector scratch;
} watches;

void watches_start(void)
{
    bytes_zero(&watches, sizeof watches);
    watches.next_read_ns = NO_LOOK;
}

bool watch_is_open(const struct thread *thread)
{
    return part_of(thread)->watch != NULL;
}

void watch_keep_labels(struct thread *thread)
{
    struct thread_watch *part = part_of(thread);
    if (!part->watch || atomic_exchange(&part->is_in_use, true))
        return;
    struct watch *watch = part->watch;
    uint64_t position = watch ? event_position(&watch->event) : 0;
    struct record *record = watch && position != watch->labels_kept_until
                                ? ring_reserve(&watch->old_labels, MOST_LABEL_WORDS)
                                : NULL;
    if (record) {
        record->detail = watch->labels_kept_until = position;
        record->label_words = (uint16_t)labels_pack(&thread->labels, record_labels(record));
        ring_commit(&watch->old_labels, record);
    }
    atomic_store_explicit(&part->is_in_use, false, memory_order_release);
}

/* The labels that a sample had, or NULL if they have not been replaced since. */
static struct record *find_old_labels(struct ring *ring, uint64_t position)
{
    struct record *record;
    while ((record = ring_peek(ring, ring->written)) && record->detail < position)
        ring_release(ring);
    return record;
}

static void take_sample(void *context, const struct event_sample *sample)
{
    static uint64_t present[MOST_LABEL_WORDS];
    struct watch *watch = context;
    watch->samples++;

    /* In this order, a change that disturbed the first has left a record for the second. */
    size_t words = labels_pack(&watch->thread->labels, present);
    atomic_thread_fence(memory_order_seq_cst);
    struct record *old = find_old_labels(&watch->old_labels, sample->end);

    if (pending_add(watch->thread, sample, watch->event.shape.period_ns,
                    old ? record_labels(old) : present, old ? old->label_words : words))
        return;
    watch->needs_deeper_copy = !watch->copies_deep_stacks;
    if (watch->copies_deep_stacks)
        batch_add_note("with kernel frames on, a stack of over 62 KB is [truncated]");
}

static void read_samples(struct watch *watch)
{
    batch_add_losses(event_read(&watch->event, &watches.scratch, take_sample, watch), 0);
}

void watch_close(struct thread *thread)
{
    struct thread_watch *part = part_of(thread);
    struct watch *watch = part->watch;
    if (!watch)
        return;
    if (!thread->account.gone)
        read_samples(watch);
    cpu_set_sampled_elsewhere(thread, false);
    part->watch = NULL;
    all_watches[watch->index] = all_watches[--watches.count];
    all_watches[watch->index]->index = watch->index;
    watches.roomy_count -= watch->is_roomy;
    watches.buffer_bytes -= watch->event.shape.buffer_bytes;

    int64_t deadline = sys_now() + LABELS_WAIT_NS;
    while (part->is_in_use && sys_now() < deadline)
        sys_sleep_briefly();
    if (part->is_in_use) {
        event_set_waking(&watch->event, false);
        return; /* It leaks, since the thread may yet read it. */
    }
    event_close(&watch->event);
    sys_unmap(watch, sizeof *watch);
}

void watches_close(void)
{
    while (watches.count)
        watch_close(all_watches[0]->thread);
    vector_free(&watches.scratch);
    watches.next_read_ns = NO_LOOK;
}

static bool close_idlest(void)
{
    struct watch *idlest = NULL;
    for (size_t i = 0; i < watches.count; i++)
        if (!idlest || all_watches[i]->sampled_ns < idlest->sampled_ns)
            idlest = all_watches[i];
    if (!idlest || sys_now() - idlest->sampled_ns < LONGEST_IDLE_NS)
        return false;
    watch_close(idlest->thread);
    return true;
}

static int open_with(struct thread *thread, bool is_busy, bool copies_deep_stacks, bool is_roomy)
{
    struct event_shape shape =
        event_shape_for(settings[SETTING_RATE], copies_deep_stacks, is_roomy);
    size_t most = is_busy ? MOST_WATCHES : IDLE_WATCHES;
    size_t most_bytes = is_busy ? MOST_BUFFER_BYTES : MOST_BUFFER_BYTES / 2;
    while (watches.count >= most || watches.buffer_bytes + shape.buffer_bytes > most_bytes)
        if (!is_busy || !close_idlest())
            return -ENOMEM;

    struct watch *watch = sys_map_uninherited(sizeof *watch);
    int result = watch ? event_open(&watch->event, thread->tid, shape) : -ENOMEM;
    if (result < 0) {
        if (watch)
            sys_unmap(watch, sizeof *watch);
        return result;
    }
    watch->thread = thread;
    watch->sampled_ns = sys_now();
    watch->copies_deep_stacks = copies_deep_stacks;
    watch->is_roomy = is_roomy;
    watches.roomy_count += is_roomy;
    watch->index = watches.count;
    all_watches[watches.count++] = watch;
    watches.buffer_bytes += watch->event.shape.buffer_bytes;
    part_of(thread)->watch = watch;
    /* Until now the thread has not kept its labels, and the timer has been sampling it. */
    event_discard_news(&watch->event);
    cpu_set_sampled_elsewhere(thread, true);
    return 0;
}

int watch_open(struct thread *thread, bool is_busy)
{
    return open_with(thread, is_busy, false, false);
}

/* A wake-up for each sample would cost more than the sample, so a busy thread's are read together.
 */
static void read_and_plan(struct watch *watch, int64_t now)
{
    bool is_busy = event_has_news(&watch->event);
    event_set_waking(&watch->event, !is_busy);
    if (is_busy) {
        watch->sampled_ns = now;
        read_samples(watch);
    }
    if (!watch->event.wakes_sender)
        watches.next_read_ns =
            LESSER(watches.next_read_ns, now + event_read_interval(&watch->event));
}

static void reshape_if_needed(struct watch *watch)
{
    struct thread *thread = watch->thread;
    bool gains_room = !watch->is_roomy && watch->samples >= SAMPLES_BEFORE_ROOM &&
                      watches.roomy_count < MOST_ROOMY_WATCHES &&
                      watches.buffer_bytes < MOST_BUFFER_BYTES / 2;
    if (!(gains_room || watch->needs_deeper_copy) || thread->account.gone)
        return;
    bool is_deep = watch->needs_deeper_copy || watch->copies_deep_stacks;
    bool is_roomy = gains_room || watch->is_roomy;
    watch_close(thread);
    open_with(thread, true, is_deep, is_roomy);
}

void watches_read(void)
{
    int64_t now = sys_now();
    watches.next_read_ns = NO_LOOK;
    for (size_t i = 0; i < watches.count; i++)
        read_and_plan(all_watches[i], now);
    for (size_t i = 0; i < watches.count; i++)
        reshape_if_needed(all_watches[i]);
}

int64_t watches_next_read(void)
{
    for (size_t i = 0; i < watches.count; i++)
        if (all_watches[i]->event.wakes_sender && event_has_news(&all_watches[i]->event))
            return 0;
    return watches.next_read_ns;
}
