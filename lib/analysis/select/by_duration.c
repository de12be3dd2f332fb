/* Selects what happened inside the timed calls that took some length of time. The samples taken in
 * such calls have copies, which carry the calls' durations. Those that fit replace all the rest. */
#include "lib/analysis/select/filters.h"
#include "lib/analysis/select/row_filter.h"
#include "lib/base/cleanup.h"
#include "lib/base/quantity.h"
#include "lib/profile/timed_stacks.h"
#include "lib/symbols/names/names.h"

enum { NS_PER_US = 1000 };

struct cpu_share {
    uint64_t all_ns;
    uint64_t kept_ns;
};

struct duration_filter {
    struct profile *profile;
    const struct selection_calls *calls;
    uint64_t least_ns, limit_ns;
    uint64_t least_step, limit_step; /* the same, as roughly as samples know them */
    const bool *functions;           /* by id */
    struct cpu_share *threads;
    bool has_timed_calls, has_wanted_function, has_wanted_calls, has_wanted_samples;
};

static bool is_wanted(const struct duration_filter *filter, uint32_t function, uint64_t ns)
{
    return filter->functions[function] && ns >= filter->least_ns && ns < filter->limit_ns;
}

/* The sample's own stack, or NO_ID if none of the calls around it is wanted. */
static uint32_t stack_if_wanted(const struct duration_filter *filter, uint32_t stack)
{
    bool found = false;
    for (struct timed_stack call;
         stack != NO_ID && (call = timed_stack_read(filter->profile, stack)).has_number;
         stack = call.rest)
        found |= filter->functions[call.function] && call.number >= filter->least_step &&
                 call.number < filter->limit_step;
    return found ? stack : NO_ID;
}

static void keep(struct profile *profile, const struct profile_sample *sample)
{
    profile_add_sample(profile, sample->key, sample->amount, sample->count);
}

static void take_copy(struct duration_filter *filter, const struct profile_sample *copy)
{
    enum metric_id metric = metric_id_of(metrics[copy->key.metric].copy_of);
    struct profile_sample sample = *copy;
    sample.key.metric = metric;
    sample.key.stack = stack_if_wanted(filter, copy->key.stack);
    if (sample.key.stack == NO_ID)
        return;
    keep(filter->profile, copy); /* so that a saved file can be narrowed again */
    keep(filter->profile, &sample);
    filter->has_wanted_samples |= metric == filter->profile->metric;
    if (metrics[metric].is_cpu_time && sample.key.thread != NO_ID)
        filter->threads[sample.key.thread].kept_ns += sample.amount;
}

static void take_calls(struct duration_filter *filter, const struct profile_sample *row)
{
    bool is_bucket = row->key.metric == METRIC_LATENCY;
    uint64_t ns = is_bucket && row->count ? row->amount / row->count : row->amount;
    uint32_t function = timed_stack_read(filter->profile, row->key.stack).function;
    filter->has_timed_calls = true;
    filter->has_wanted_function |= filter->functions[function];
    if (is_wanted(filter, function, ns)) {
        filter->has_wanted_calls = true;
        keep(filter->profile, row);
    }
}

static void take(struct duration_filter *filter, const struct profile_sample *sample)
{
    enum metric_id metric = sample->key.metric;
    if (metrics[metric].copy_of)
        take_copy(filter, sample);
    else if (metric == METRIC_LATENCY || metric == METRIC_SLOWEST)
        take_calls(filter, sample);
    else if (metric == METRIC_RUNNING)
        keep(filter->profile, sample);
    else if (metrics[metric].is_cpu_time && sample->key.thread != NO_ID)
        filter->threads[sample->key.thread].all_ns += sample->amount;
}

static void scale_threads(const struct duration_filter *filter)
{
    for (size_t id = 0; id < filter->profile->threads.count; id++) {
        struct cpu_share cpu = filter->threads[id];
        row_filter_scale_thread(filter->profile, &filter->profile->threads.items[id], cpu.kept_ns,
                                cpu.all_ns);
    }
}

static void explain_no_samples(const struct duration_filter *filter)
{
    struct profile *profile = filter->profile;
    const struct selection_calls *calls = filter->calls;
    const struct metric *metric = profile_metric(profile);
    if (!metric_in_calls(metric))
        profile_note(profile, "--metric %s cannot be selected by the duration of a call.",
                     metric->name);
    else if (!filter->has_timed_calls)
        profile_note(profile, NOTHING_TIMED_NOTE);
    else if (!filter->has_wanted_function)
        profile_note(
            profile,
            "No timed function matches --inside \"%.200s\". `gprofctl latency` lists them.",
            calls->inside);
    else if (!filter->has_wanted_calls)
        profile_note(profile, "No timed call %s. `gprofctl latency` shows how long they took.",
                     !calls->faster_than_ns  ? "took that long"
                     : calls->slower_than_ns ? "was within those limits"
                                             : "was that short");
    else
        profile_note(profile, "No %s was sampled inside those calls. %s", metric->title,
                     metric->includes_waiting
                         ? "It is sampled about every 50 ms, while it is switched on."
                         : "They may have been waiting: try --metric wall.");
}

static void note_rounding(struct profile *profile, int64_t limit_ns, const char *form)
{
    int64_t rounded_ns = (int64_t)duration_step((uint64_t)limit_ns) * NS_PER_US;
    if (rounded_ns != limit_ns)
        profile_note(profile,
                     "Samples know their call's duration only roughly, so this selects those of "
                     "calls %s %s.",
                     form, duration_format(rounded_ns).text);
}

bool select_durations(struct profile *profile, const struct selection_calls *calls)
{
    AUTO_FREE bool *functions = calloc(profile->functions.count + 1, sizeof *functions);
    AUTO_FREE struct cpu_share *threads = calloc(profile->threads.count + 1, sizeof *threads);
    if (!functions || !threads)
        return false;
    for (uint32_t id = 0; id < profile->functions.count; id++)
        functions[id] =
            !calls->inside || name_matches(calls->inside, profile_function_name(profile, id));
    uint64_t limit_ns = calls->faster_than_ns ? (uint64_t)calls->faster_than_ns : UINT64_MAX;
    struct duration_filter filter = {.profile = profile,
                                     .calls = calls,
                                     .least_ns = (uint64_t)calls->slower_than_ns,
                                     .limit_ns = limit_ns,
                                     .least_step = duration_step((uint64_t)calls->slower_than_ns),
                                     .limit_step = duration_step(limit_ns),
                                     .functions = functions,
                                     .threads = threads};

    TAKE_TABLE(samples, profile->samples);
    ARRAY_EACH (sample, &samples)
        take(&filter, sample);
    scale_threads(&filter);
    if (!filter.has_wanted_samples)
        explain_no_samples(&filter);
    note_rounding(profile, calls->slower_than_ns, "of at least");
    note_rounding(profile, calls->faster_than_ns, "of under");
    timed_moments_replace(profile);
    if (profile->arcs.count || profile->blocks.count)
        profile_note(profile, "Calls are not shown: they are counted without regard to the timed "
                              "call that they are made in.");
    return forget_counts(profile, NULL, NULL);
}
