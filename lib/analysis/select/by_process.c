/* Selects by the title that a process had at each sample. */
#include <fnmatch.h>

#include "lib/analysis/select/choices.h"
#include "lib/analysis/select/filters.h"
#include "lib/analysis/select/row_filter.h"
#include "lib/analysis/select/titles.h"
#include "lib/base/cleanup.h"

enum verdict { UNTRIED, MATCHES, DIFFERS };

struct process_filter {
    struct profile *profile;
    const char *glob;
    uint32_t *usual; /* by thread, like the next two */
    uint8_t *seen;
    bool *threads;
    bool *samples;
    uint8_t *verdicts; /* by string */
    struct choices known;
};

static void process_filter_free(struct process_filter *filter)
{
    free(filter->usual);
    free(filter->seen);
    free(filter->threads);
    free(filter->samples);
    free(filter->verdicts);
    choices_free(&filter->known);
}

/* A process with no title goes by its program's file name. Titles often hold brackets, so the text
 * itself will do as well as a glob. */
static bool matches(struct process_filter *filter, uint32_t title, uint32_t thread)
{
    const struct profile *profile = filter->profile;
    uint32_t string = title ? title : profile->threads.items[thread].executable;
    if (filter->verdicts[string] == UNTRIED) {
        const char *text = profile_text(profile, string);
        text = title ? text : basename(text);
        choices_add(&filter->known, text);
        filter->verdicts[string] =
            !strcmp(filter->glob, text) || !fnmatch(filter->glob, text, 0) ? MATCHES : DIFFERS;
    }
    return filter->verdicts[string] == MATCHES;
}

static void judge_samples(struct process_filter *filter)
{
    const struct profile *profile = filter->profile;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        uint32_t thread = sample->key.thread;
        if (thread == NO_ID)
            continue;
        filter->samples[i] =
            matches(filter, title_of_sample(profile, sample, filter->usual), thread);
        filter->seen[thread] |= filter->samples[i] ? HAS_WANTED_SAMPLES : HAS_OTHER_SAMPLES;
    }
}

/* Returns whether any is wanted. */
static bool judge_threads(struct process_filter *filter)
{
    bool any = false;
    for (uint32_t id = 0; id < filter->profile->threads.count; id++) {
        filter->threads[id] = filter->seen[id] ? filter->seen[id] & HAS_WANTED_SAMPLES
                                               : matches(filter, filter->usual[id], id);
        any |= filter->threads[id];
    }
    return any;
}

static bool is_split(const struct process_filter *filter, uint32_t thread)
{
    return thread != NO_ID && filter->seen[thread] == (HAS_WANTED_SAMPLES | HAS_OTHER_SAMPLES);
}

static bool has_split_counts(const struct process_filter *filter)
{
    ARRAY_EACH (arc, &filter->profile->arcs)
        if (is_split(filter, arc->key.thread))
            return true;
    ARRAY_EACH (block, &filter->profile->blocks)
        if (is_split(filter, block->key.thread))
            return true;
    return false;
}

bool select_process(struct profile *profile, const char *glob)
{
    CLEANUP(process_filter_free)
    struct process_filter filter = {
        .profile = profile,
        .glob = glob,
        .usual = titles_by_thread(profile),
        .seen = calloc(profile->threads.count + 1, sizeof *filter.seen),
        .threads = calloc(profile->threads.count + 1, sizeof *filter.threads),
        .samples = calloc(profile->samples.count + 1, sizeof *filter.samples),
        .verdicts = calloc(profile->strings.entries.count, sizeof *filter.verdicts),
    };
    if (!filter.usual || !filter.seen || !filter.threads || !filter.samples || !filter.verdicts)
        return false;
    judge_samples(&filter);
    if (!judge_threads(&filter))
        profile_note(profile,
                     "No process had the title \"%.100s\". A pattern must match all of one. The "
                     "titles are: %s.",
                     glob, filter.known.text.size ? filter.known.text.data : "none");
    if (has_split_counts(&filter)) {
        profile_note(profile, "Calls are not shown: they are counted by thread, and a process had "
                              "that title for only a part of this time.");
        if (!forget_counts(profile, NULL, NULL))
            return false;
    }
    return row_filter_apply(
        profile, &(struct row_filter){.threads = filter.threads, .samples = filter.samples});
}
