/* Rebuilds a profile's tables without the rows that a selection leaves out. */
#include "lib/analysis/select/row_filter.h"

#include "lib/base/cleanup.h"
#include "lib/profile/points.h"

struct thread_tally {
    uint64_t cpu_ns;
    uint64_t kept_cpu_ns;
    bool keeps_rows;
    uint32_t new_id;
};

static bool row_passes(const struct row_filter *filter, uint32_t thread, uint32_t labels)
{
    return (!filter->threads ||
            (thread == NO_ID ? filter->keeps_threadless : filter->threads[thread])) &&
           (!filter->label_sets || filter->label_sets[labels]);
}

static bool sample_passes(const struct row_filter *filter, const struct profile_sample *samples,
                          const struct profile_sample *sample)
{
    const struct sample_key *key = &sample->key;
    return row_passes(filter, key->thread, key->labels) &&
           (!filter->stacks || filter->stacks[key->stack]) &&
           (!filter->samples || filter->samples[sample - samples]);
}

/* Counts say nothing on whether a thread had the stacks that are wanted. */
static void tally_counts(struct thread_tally *tallies, const struct row_filter *filter,
                         uint32_t thread, uint32_t labels)
{
    if (thread != NO_ID && !filter->stacks && row_passes(filter, thread, labels))
        tallies[thread].keeps_rows = true;
}

static bool tally_threads(struct thread_tally *tallies, const struct profile *profile,
                          const struct row_filter *filter)
{
    bool any_lost = false;
    ARRAY_EACH (sample, &profile->samples) {
        bool passes = sample_passes(filter, profile->samples.items, sample);
        any_lost |= !passes;
        if (sample->key.thread == NO_ID)
            continue;
        struct thread_tally *tally = &tallies[sample->key.thread];
        uint64_t cpu_ns = metrics[sample->key.metric].is_cpu_time ? sample->amount : 0;
        tally->cpu_ns += cpu_ns;
        tally->kept_cpu_ns += passes ? cpu_ns : 0;
        tally->keeps_rows |= passes;
    }
    ARRAY_EACH (arc, &profile->arcs)
        tally_counts(tallies, filter, arc->key.thread, arc->key.labels);
    ARRAY_EACH (block, &profile->blocks)
        tally_counts(tallies, filter, block->key.thread, block->key.labels);
    return any_lost;
}

void row_filter_scale_thread(struct profile *profile, struct profile_thread *thread,
                             uint64_t kept_cpu_ns, uint64_t cpu_ns)
{
    if (kept_cpu_ns >= cpu_ns)
        return;
    double share = (double)kept_cpu_ns / (double)cpu_ns;
    thread->user_ns = (uint64_t)((double)thread->user_ns * share);
    thread->system_ns = (uint64_t)((double)thread->system_ns * share);
    thread->queued_ns = (uint64_t)((double)thread->queued_ns * share);
    profile_note(profile, "User and system times are estimates: each thread's own, scaled to the "
                          "selected share of its samples.");
}

static void filter_threads(struct profile *profile, const struct row_filter *filter,
                           struct thread_tally *tallies, bool any_lost)
{
    uint32_t kept = 0;
    for (size_t id = 0; id < profile->threads.count; id++) {
        struct thread_tally *tally = &tallies[id];
        /* Nothing tells whether an idle thread belongs, unless everything does. */
        bool stays = filter->threads ? filter->threads[id] : tally->keeps_rows || !any_lost;
        tally->new_id = stays ? kept : NO_ID;
        if (!stays)
            continue;
        profile->threads.items[kept] = profile->threads.items[id];
        row_filter_scale_thread(profile, &profile->threads.items[kept++], tally->kept_cpu_ns,
                                tally->cpu_ns);
    }
    profile->threads.count = kept;
}

static uint32_t new_thread_id(const struct thread_tally *tallies, uint32_t thread)
{
    return thread == NO_ID ? NO_ID : tallies[thread].new_id;
}

static void filter_rows(struct profile *profile, const struct row_filter *filter,
                        const struct thread_tally *tallies)
{
    TAKE_TABLE(samples, profile->samples);
    ARRAY_EACH (sample, &samples) {
        struct sample_key key = sample->key;
        key.thread = new_thread_id(tallies, key.thread);
        if (sample_passes(filter, samples.items, sample))
            profile_add_sample(profile, key, sample->amount, sample->count);
    }
    TAKE_TABLE(arcs, profile->arcs);
    ARRAY_EACH (arc, &arcs) {
        struct arc_key key = arc->key;
        key.thread = new_thread_id(tallies, key.thread);
        if (row_passes(filter, arc->key.thread, key.labels))
            profile_add_arc(profile, key, arc->count);
    }
    TAKE_TABLE(blocks, profile->blocks);
    ARRAY_EACH (block, &blocks) {
        struct block_key key = block->key;
        key.thread = new_thread_id(tallies, key.thread);
        if (row_passes(filter, block->key.thread, key.labels))
            profile_add_block(profile, key, block->count);
    }
}

/* A moment stays if its sample has. */
static void filter_moments(struct profile *profile, const struct thread_tally *tallies)
{
    TAKE_TABLE(moments, profile->moments);
    ARRAY_EACH (moment, &moments) {
        struct moment_key key = moment->key;
        key.sample.thread = new_thread_id(tallies, key.sample.thread);
        bool lost_thread = key.sample.thread == NO_ID && moment->key.sample.thread != NO_ID;
        if (!lost_thread && TABLE_FIND(&profile->samples, &key.sample))
            profile_add_moment(profile, key, moment->amount);
    }
}

bool row_filter_apply(struct profile *profile, const struct row_filter *filter)
{
    AUTO_FREE struct thread_tally *tallies = calloc(profile->threads.count + 1, sizeof *tallies);
    if (!tallies)
        return false;
    filter_threads(profile, filter, tallies, tally_threads(tallies, profile, filter));
    filter_rows(profile, filter, tallies);
    filter_moments(profile, tallies);
    return !profile->failed;
}

static bool is_kept(const struct profile *profile, const bool *forgotten, uint32_t location)
{
    return forgotten && !forgotten[profile_outer_frame(profile, location)->function];
}

bool forget_counts(struct profile *profile, const bool *calls, const bool *lines)
{
    for (size_t id = 0; id < profile->functions.count; id++)
        profile->functions.items[id].counted &= calls && !calls[id];

    TAKE_TABLE(arcs, profile->arcs);
    ARRAY_EACH (arc, &arcs)
        if (is_kept(profile, calls, arc->key.callee))
            profile_add_arc(profile, arc->key, arc->count);
    TAKE_TABLE(blocks, profile->blocks);
    ARRAY_EACH (block, &blocks)
        if (is_kept(profile, lines, block->key.location))
            profile_add_block(profile, block->key, block->count);

    size_t kept = 0;
    ARRAY_EACH (line, &profile->block_lines)
        if (is_kept(profile, lines, line->location))
            profile->block_lines.items[kept++] = *line;
    profile->block_lines.count = kept;
    return !profile->failed;
}
