/* Unwinds a sample's copy of the stack, and puts the kernel's frames on top. Runs in the sender. */
#include "agent/sources/kernel/pending.h"

#include "agent/record/stack.h"
#include "agent/sources/cpu/cpu.h"
#include "agent/sources/kernel/frame_names.h"

enum { MOST_KERNEL_FRAMES = 127, MOST_BYTES = 16 << 20 };

/* The labels follow it, then the kernel's frames, then the program's and room for a marker. */
struct entry {
    struct thread *thread;
    int64_t period_ns;
    uint16_t label_words;
    uint16_t kernel_room;
    uint16_t kernel_depth; /* lower once it is named; the frames stay next to the program's */
    uint16_t user_depth;
    bool whole;
    bool is_named;
};

static struct vector entries;
static bool any_needs_names;

static uint64_t *labels_of(struct entry *entry)
{
    return (uint64_t *)(entry + 1);
}

static uint64_t *user_frames(struct entry *entry)
{
    return labels_of(entry) + entry->label_words + entry->kernel_room;
}

static size_t size_of(struct entry *entry)
{
    return (size_t)((char *)(user_frames(entry) + entry->user_depth + 1) - (char *)entry);
}

#define ENTRIES_EACH(entry, size)                                                                  \
    for (struct entry * (entry) = (void *)entries.bytes;                                           \
         (entry) && (char *)(entry) < entries.bytes + (size);                                      \
         (entry) = (void *)((char *)(entry) + size_of(entry)))

void pending_start(void)
{
    bytes_zero(&entries, sizeof entries);
    any_needs_names = false;
}

void pending_free(void)
{
    vector_free(&entries);
}

/* All but the leaf are return addresses. */
static uint16_t copy_kernel_frames(uint64_t *frames, const struct event_sample *sample)
{
    uint16_t depth = 0;
    for (size_t i = 0; i < sample->kernel_depth && depth < MOST_KERNEL_FRAMES; i++) {
        if (sample->kernel_stack[i] < (uint64_t)PERF_CONTEXT_MAX) {
            frames[depth] = sample->kernel_stack[i] - (depth > 0);
            depth++;
        }
    }
    return depth;
}

bool pending_add(struct thread *thread, const struct event_sample *sample, int64_t period_ns,
                 const uint64_t *labels, size_t label_words)
{
    size_t most_size = sizeof(struct entry) + (label_words + WIRE_MAX_DEPTH) * sizeof *labels;
    if (entries.size > MOST_BYTES || !vector_reserve(&entries, most_size)) {
        batch_add_losses(1, 0);
        return true;
    }
    struct entry *entry = (void *)(entries.bytes + entries.size);
    *entry = (struct entry){thread, period_ns, .label_words = (uint16_t)label_words};
    bytes_copy(labels_of(entry), labels, label_words * sizeof *labels);
    entry->kernel_depth = entry->kernel_room = copy_kernel_frames(user_frames(entry), sample);
    any_needs_names |= entry->kernel_depth > 0;

    struct unwind_result stack = {.addresses = user_frames(entry),
                                  .capacity = WIRE_MAX_DEPTH - 1U - entry->kernel_room};
    bool reached_end = unwind_copied(&sample->user, &stack);
    entry->user_depth = (uint16_t)stack.depth;
    entry->whole = stack.whole;
    entries.size += size_of(entry);
    return stack.whole || !reached_end || !sample->fills_copy;
}

void pending_name_all(void)
{
    ENTRIES_EACH(entry, entries.size)
    {
        if (entry->is_named)
            continue;
        uint64_t *frames = user_frames(entry) - entry->kernel_room;
        entry->kernel_depth = (uint16_t)frame_names_translate(frames, entry->kernel_room);
        for (size_t from = entry->kernel_depth, to = entry->kernel_room; to > 0;)
            frames[--to] = from ? frames[--from] : 0;
        entry->is_named = true;
    }
    any_needs_names = false;
}

static void report(struct entry *entry)
{
    uint64_t *user = user_frames(entry);
    size_t depth = stack_translate(user, entry->user_depth, entry->whole),
           above = entry->kernel_depth;

    /* The signal handler has a stack of its own, and what it interrupted is not in the copy. */
    if (*user == WIRE_MARKER_PROFILER) {
        above = 0;
        depth = entry->whole ? depth : 1;
    }
    struct batch_sample sample = {.metric = METRIC_CPU,
                                  .amount = entry->period_ns,
                                  .count = 1,
                                  .labels = labels_of(entry),
                                  .label_words = entry->label_words,
                                  .addresses = user - above,
                                  .depth = above + depth};
    cpu_charge(entry->thread, &sample, *user);
}

void pending_report(enum harvest_kind kind, void (*meanwhile)(void))
{
    size_t covered = entries.size;
    if (!covered)
        return;
    if (any_needs_names)
        frame_names_prepare(kind, meanwhile);
    pending_name_all();
    ENTRIES_EACH(entry, covered)
    if (!settings[SETTING_PAUSED])
        report(entry);
    vector_consume(&entries, covered);
}
