/* Removes samples, counts and threads from a profile, and keeps the rest consistent. */
#ifndef LIB_ANALYSIS_SELECT_ROW_FILTER_H
#define LIB_ANALYSIS_SELECT_ROW_FILTER_H

#include "lib/profile/profile.h"

/* What to keep, by id. NULL keeps all. A row must pass every test that applies to it. */
struct row_filter {
    const bool *threads; /* with it, rows that have no thread go, unless the next is set */
    bool keeps_threadless;
    const bool *label_sets;
    const bool *stacks;
    const bool *samples;
};

/* A thread that loses all of its rows goes. One that loses some keeps the same share of its user,
 * system and queued time. False when out of memory. */
bool row_filter_apply(struct profile *profile, const struct row_filter *filter);

/* Keeps that share of one thread's times. */
void row_filter_scale_thread(struct profile *profile, struct profile_thread *thread,
                             uint64_t kept_cpu_ns, uint64_t cpu_ns);

/* Makes the calls and the line counts of functions unknown. Each array is by function id, and NULL
 * means every function. False when out of memory. */
bool forget_counts(struct profile *profile, const bool *calls, const bool *lines);

#endif
