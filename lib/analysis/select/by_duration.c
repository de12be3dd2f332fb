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
    uint64_t least_ns, limit_ns;
    const bool *functions; /* by id */
    struct cpu_share *threads;
    bool has_timed_calls, has_wanted_calls, has_wanted_samples;
};

static bool is_wanted(const struct duration_filter *filter, uint32_t function, uint64_t ns)
{
    return filter->functions[function] && ns >= filter->least_ns && ns < filter->limit_ns;
}

/* The sample's own stack, or NO_ID if none of the calls around it is wanted. */
static uint32_t stack_if_wanted(const struct duration_filter *filter, uint32_t stack)
{
    uint64_t least_step = duration_step(filter->least_ns);
    bool found = false;
    for (struct timed_stack call;
         stack != NO_ID && (call = timed_stack_read(filter->profile, stack)).has_number;
         stack = call.rest)
        found |= filter->functions[call.function] && call.number >= least_step &&
                 call.number * NS_PER_US < filter->limit_ns;
    return found ? stack : NO_ID;
}

static void keep(struct profile *profile, const struct profile_sample *sample)
{
    profile_add_sample(profile, sample->key, sample->amount, sample->count);
}

static void take_copy(struct duration_filter *filter, const struct profile_sample *copy,
                      enum metric_id metric)
{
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
    filter->has_timed_calls = true;
    if (is_wanted(filter, timed_stack_read(filter->profile, row->key.stack).function, ns)) {
        filter->has_wanted_calls = true;
        keep(filter->profile, row);
    }
}

static void take(struct duration_filter *filter, const struct profile_sample *sample)
{
    enum metric_id metric = sample->key.metric;
    if (metric == METRIC_CPU_IN_CALLS || metric == METRIC_WALL_IN_CALLS)
        take_copy(filter, sample, metric == METRIC_CPU_IN_CALLS ? METRIC_CPU : METRIC_WALL);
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

static void explain(const struct duration_filter *filter)
{
    struct profile *profile = filter->profile;
    uint64_t step_ns = duration_step(filter->least_ns) * NS_PER_US;
    if (profile->metric != METRIC_CPU && profile->metric != METRIC_WALL)
        profile_note(profile, "Only CPU and wall time can be selected by the duration of a call.");
    else if (!filter->has_timed_calls && !filter->has_wanted_samples)
        profile_note(profile, NOTHING_TIMED_NOTE);
    else if (!filter->has_wanted_calls && !filter->has_wanted_samples)
        profile_note(profile, "No timed call took that long. `gprofctl latency` shows how long "
                              "they took.");
    else if (!filter->has_wanted_samples)
        profile_note(profile, "No %s was sampled inside those calls. %s",
                     profile_metric(profile)->title,
                     profile->metric == METRIC_CPU
                         ? "They may have been waiting: try --metric wall."
                         : "Wall time is sampled about every 50 ms, while it is switched on.");
    else if (step_ns != filter->least_ns)
        profile_note(profile,
                     "Samples know their call's duration only roughly, so this selects those of "
                     "calls from %s up.",
                     duration_format((int64_t)step_ns).text);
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
    struct duration_filter filter = {
        .profile = profile,
        .least_ns = (uint64_t)calls->slower_than_ns,
        .limit_ns = calls->faster_than_ns ? (uint64_t)calls->faster_than_ns : UINT64_MAX,
        .functions = functions,
        .threads = threads};

    TAKE_TABLE(samples, profile->samples);
    ARRAY_EACH (sample, &samples)
        take(&filter, sample);
    scale_threads(&filter);
    explain(&filter);
    timed_moments_replace(profile);
    if (profile->arcs.count || profile->blocks.count)
        profile_note(profile, "Calls are not shown: they are counted without regard to the timed "
                              "call that they are made in.");
    return forget_counts(profile, NULL, NULL);
}
