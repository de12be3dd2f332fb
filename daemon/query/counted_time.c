/* Turns each process's time with each choice of functions into shares of the whole. */
#include "daemon/query/counted_time.h"

#include "lib/base/quantity.h"
#include "lib/profile/notes.h"
#include "lib/symbols/names/choice.h"

struct totals {
    double on_ns, off_ns;
    size_t processes;
};

static int compare_pids(const void *left, const void *right)
{
    const struct process_counting *a = left, *b = right;
    return COMPARE(a->key.pid, b->key.pid);
}

/* A process sends nothing while it is idle, so its first batch may begin long before the stretch.
 */
static void trim_idle_start(struct process_counting *first, const struct process_counting *end,
                            uint64_t length_ns)
{
    uint64_t sum = 0, *longest = &first->off_ns;
    for (struct process_counting *entry = first; entry < end; entry++) {
        sum = saturating_sum(sum, saturating_sum(entry->on_ns, entry->off_ns));
        longest = entry->on_ns > *longest ? &entry->on_ns : longest;
        longest = entry->off_ns > *longest ? &entry->off_ns : longest;
    }
    if (sum > length_ns && sum - length_ns < *longest)
        *longest -= sum - length_ns;
}

static void add_process(struct profile *profile, struct process_counting *first,
                        const struct process_counting *end, struct totals *totals)
{
    uint64_t length_ns = (uint64_t)profile->to_ns - (uint64_t)profile->from_ns, on_ns = 0;
    if (first->key.pid)
        trim_idle_start(first, end, length_ns);
    for (const struct process_counting *entry = first; entry < end; entry++) {
        on_ns = saturating_sum(on_ns, entry->on_ns);
        totals->off_ns += (double)entry->off_ns;
        if (entry->on_ns)
            profile->failed |= !TABLE_INTERN(&profile->choices, &entry->key.choice);
        struct profile_choice *choice = TABLE_FIND(&profile->choices, &entry->key.choice);
        if (choice)
            choice->share += (double)entry->on_ns;
    }
    totals->on_ns += (double)on_ns;
    totals->processes++;
    if (on_ns > profile->counted_ns)
        profile->counted_ns = on_ns < length_ns ? on_ns : length_ns;
}

static void note_time_off(struct profile *profile, struct totals totals)
{
    double share = totals.on_ns ? totals.on_ns / (totals.on_ns + totals.off_ns) : 1;
    if (is_counted_throughout(share))
        return;
    if (totals.processes == 1)
        profile_note(profile,
                     COUNTING_NOTE "for %s of these %s: counting was off or paused for the rest.",
                     duration_format((int64_t)profile->counted_ns).text,
                     duration_format(profile->to_ns - profile->from_ns).text);
    else
        profile_note(profile,
                     COUNTING_NOTE "for %.2g%% of these processes' time: counting was off for "
                                   "the rest.",
                     100 * share);
}

static void note_choices(struct profile *profile)
{
    AUTO_BUFFER struct buffer all = {0}, list = {0};
    ARRAY_EACH (choice, &profile->choices) {
        const char *text = profile_text(profile, choice->key);
        if (!*text || choice_has_usual(text))
            return;
        choice_add(&all, text);
    }
    choice_describe(&list, buffer_text(&all));
    profile->failed |= all.failed || list.failed;
    if (list.size)
        profile_note(profile, COUNTING_NOTE "only for the functions that %s chose: %s.",
                     strchr(buffer_text(&all), '\t') ? "--module" : "--functions", list.data);
}

void counted_time_describe(struct importer *importer, struct conditions conditions)
{
    struct profile *profile = importer->profile;
    struct totals totals = {0};
    ARRAY_SORT(&importer->counting, compare_pids);
    struct process_counting *entries = importer->counting.items;
    for (size_t first = 0, end = 0; first < importer->counting.count; first = end) {
        while (end < importer->counting.count && entries[end].key.pid == entries[first].key.pid)
            end++;
        add_process(profile, entries + first, entries + end, &totals);
    }
    ARRAY_EACH (choice, &profile->choices)
        choice->share /= totals.on_ns + totals.off_ns;
    note_time_off(profile, totals);
    note_choices(profile);
    if (conditions.flags & CONDITION_COUNTED_SOME) {
        profile_note(profile, COUNTING_NOTE "only for the functions that --functions chose.");
        ARRAY_EACH (module, &profile->modules)
            module->patchable = false;
    }
}
