/* Selects by the labels of runs and threads. */
#include <stdio.h>

#include "lib/analysis/select/choices.h"
#include "lib/analysis/select/filters.h"
#include "lib/analysis/select/row_filter.h"
#include "lib/base/cleanup.h"

static bool set_has(const struct profile *profile, uint32_t set, const char *wanted)
{
    size_t count, key_size = strcspn(wanted, "=");
    const struct profile_label *labels = profile_labels(profile, set, &count);
    for (size_t i = 0; i < count; i++) {
        const char *key = profile_text(profile, labels[i].key);
        if (!strncmp(key, wanted, key_size) && !key[key_size] &&
            !strcmp(profile_text(profile, labels[i].value), wanted + key_size + 1))
            return true;
    }
    return false;
}

static bool set_matches(const struct profile *profile, uint32_t set,
                        const struct selection_texts *wanted)
{
    for (size_t i = 0; i < wanted->count; i++) {
        size_t key_size = strcspn(wanted->items[i], "=");
        bool found = false;
        for (size_t other = 0; other < wanted->count && !found; other++)
            found = !strncmp(wanted->items[other], wanted->items[i], key_size + 1) &&
                    set_has(profile, set, wanted->items[other]);
        if (!found)
            return false;
    }
    return true;
}

static void note_no_match(struct profile *profile, const struct selection_texts *wanted)
{
    AUTO_CHOICES struct choices asked = {0}, known = {0};
    for (size_t i = 0; i < wanted->count; i++)
        choices_add(&asked, wanted->items[i]);
    for (uint32_t set = 0; set < profile->label_sets.entries.count; set++) {
        size_t count;
        const struct profile_label *labels = profile_labels(profile, set, &count);
        for (size_t i = 0; i < count; i++) {
            char label[128];
            snprintf(label, sizeof label, "%s=%s", profile_text(profile, labels[i].key),
                     profile_text(profile, labels[i].value));
            if (label[0] != '[') /* the agent's own have options of their own */
                choices_add(&known, label);
        }
    }
    profile_note(profile, "Nothing is labelled %s. The labels are: %s.", buffer_text(&asked.text),
                 known.text.size ? known.text.data : "none");
}

static size_t slot_of(const struct profile *profile, uint32_t thread)
{
    return thread == NO_ID ? profile->threads.count : thread;
}

static bool disagrees(uint8_t samples, bool counts_are_wanted)
{
    return samples & (counts_are_wanted ? HAS_OTHER_SAMPLES : HAS_WANTED_SAMPLES);
}

/* Counts carry only their run's labels. They can be attributed to the selection unless a thread's
 * own labels put some of its samples on the other side of it. */
static bool counts_follow_samples(const struct profile *profile, const bool *matches,
                                  uint8_t *samples_of_thread)
{
    ARRAY_EACH (sample, &profile->samples)
        samples_of_thread[slot_of(profile, sample->key.thread)] |=
            matches[sample->key.labels] ? HAS_WANTED_SAMPLES : HAS_OTHER_SAMPLES;
    /* A row of no thread may be of any run, so it shows nothing. */
    samples_of_thread[slot_of(profile, NO_ID)] = 0;

    bool any_wanted = false;
    ARRAY_EACH (arc, &profile->arcs) {
        bool wanted = matches[arc->key.labels];
        if (disagrees(samples_of_thread[slot_of(profile, arc->key.thread)], wanted))
            return false;
        any_wanted |= wanted;
    }
    ARRAY_EACH (block, &profile->blocks) {
        bool wanted = matches[block->key.labels];
        if (disagrees(samples_of_thread[slot_of(profile, block->key.thread)], wanted))
            return false;
        any_wanted |= wanted;
    }
    return any_wanted || (!profile->arcs.count && !profile->blocks.count);
}

bool select_labels(struct profile *profile, const struct selection_texts *labels)
{
    AUTO_FREE bool *matches = calloc(profile->label_sets.entries.count, sizeof *matches);
    AUTO_FREE uint8_t *samples_of_thread = calloc(profile->threads.count + 1, 1);
    if (!matches || !samples_of_thread)
        return false;
    bool any = false;
    for (uint32_t set = 0; set < profile->label_sets.entries.count; set++) {
        matches[set] = set_matches(profile, set, labels);
        any |= matches[set];
    }

    if (!any) {
        note_no_match(profile, labels);
    } else if (!counts_follow_samples(profile, matches, samples_of_thread)) {
        profile_note(profile, "Calls are not shown: a thread's labels tag its samples, and calls "
                              "are counted without them.");
        if (!forget_counts(profile, NULL, NULL))
            return false;
    }
    return row_filter_apply(profile, &(struct row_filter){.label_sets = matches});
}
