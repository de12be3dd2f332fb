/* Says since when the heap was watched, how precise it is, and what it does not explain. */
#include "lib/analysis/select/heap_notes.h"

#include <math.h>

#include "lib/base/timestamp.h"
#include "lib/profile/amounts.h"
#include "lib/profile/notes.h"

/* Each note starts so, which is how it is known again. */
#define WATCHED_NOTE "The heap has been watched since "
#define PRECISION_NOTE "Heap figures are estimates"
#define STOPPED_NOTE "Heap sampling was switched off "
#define ENDED_NOTE "The heap is what was still allocated "
#define LACKING_NOTE "The heap may be wrong, "
#define RESIDENT_NOTE "Resident memory grew by "

/* Less than this is what any program's start, or the agent's own tables, may take. */
#define LEAST_UNEXPLAINED 16e6

static struct short_text bytes_text(double bytes)
{
    return amount_phrase(metrics[METRIC_HEAP].unit, bytes);
}

static double samples_of(const struct profile *profile, enum metric_id metric)
{
    double samples = 0;
    ARRAY_EACH (sample, &profile->samples)
        samples += sample->key.metric == metric ? (double)sample->count : 0;
    return samples;
}

static void note_precision(struct profile *profile)
{
    double interval = profile->heap.widest_interval;
    double small = pow(10, ceil(log10(interval)) + 1), large = 100 * small;
    profile_note(profile,
                 PRECISION_NOTE
                 " from one sample in every %s allocated. 19 times in 20, a figure of "
                 "%s is right to within %.0f%%, and one of %s to within %.1f%%.%s",
                 bytes_text(interval).text, bytes_text(small).text, 200 * sqrt(interval / small),
                 bytes_text(large).text, 200 * sqrt(interval / large),
                 profile_metric(profile)->merge == MERGE_CHANGE
                     ? " Growth is as uncertain as the amounts that were replaced in the window."
                     : "");
}

static void note_resident(struct profile *profile)
{
    const struct profile_heap *heap = &profile->heap;
    double resident = (double)(int64_t)heap->resident_change;
    double sampled = (double)(int64_t)heap->sampled_change;
    double unexplained = resident - fmax(sampled, 0);
    double noise = 2 * heap_error(profile, samples_of(profile, METRIC_GROWTH));
    if (unexplained < LEAST_UNEXPLAINED || unexplained < resident / 2 || unexplained < noise)
        return;
    bool is_shared = (double)(int64_t)heap->shared_change > unexplained / 2;
    profile_note(
        profile, RESIDENT_NOTE "%s, and the sampled heap by %s. %s", bytes_text(resident).text,
        bytes_text(sampled).text,
        is_shared ? "Most of the rest is pages of mapped files or of shared memory: see "
                    "/proc/PID/smaps."
                  : "The likely causes are freed memory that the allocator keeps "
                    "(fragmentation), memory that the program maps itself with mmap, as a garbage "
                    "collector or its own pool does, thread stacks, and first use of blocks that "
                    "were allocated earlier.");
}

static void note_levels(struct profile *profile)
{
    const struct profile_heap *heap = &profile->heap;
    if (heap->ended_ns)
        profile_note(profile, ENDED_NOTE "when profiling ended, at %s.",
                     time_format_zoned(heap->ended_ns).text);
    if (heap->lacks_history)
        profile_note(profile, LACKING_NOTE "since the history of some earlier blocks is gone. A "
                                           "live process states all that it holds once an hour.");
    note_resident(profile);
}

/* The agent says why it could not do as it was asked. */
static bool refuse(const struct profile *profile, struct error *error)
{
    ARRAY_EACH (note, &profile->notes)
        if (strstr(profile_text(profile, *note), "--heap did nothing"))
            return error_set(error, ERROR_NO_DATA, "the heap was not sampled. %s",
                             profile_text(profile, *note));
    return error_set(error, ERROR_NO_DATA, "the heap was not sampled in this time. %s",
                     profile_metric(profile)->how_to_record);
}

bool profile_note_heap(struct profile *profile, struct error *error)
{
    static const char *const starts[] = {WATCHED_NOTE, PRECISION_NOTE, STOPPED_NOTE,
                                         ENDED_NOTE,   LACKING_NOTE,   RESIDENT_NOTE};
    for (size_t i = 0; i < LENGTH_OF(starts); i++)
        profile_drop_notes(profile, starts[i]);
    const struct metric *metric = profile_metric(profile);
    if (!metric->is_of_heap)
        return true;
    if (!profile->heap.interval)
        return refuse(profile, error);
    if (merge_is_signed(metric->merge))
        note_levels(profile);
    if (profile->heap.stopped_ns)
        profile_note(profile, STOPPED_NOTE "at %s, so later allocations and frees are not seen.",
                     time_format_zoned(profile->heap.stopped_ns).text);
    profile_note(profile, WATCHED_NOTE "%s. Blocks from before then are not seen.",
                 time_format_zoned(profile->heap.watched_ns).text);
    note_precision(profile);
    return true;
}
