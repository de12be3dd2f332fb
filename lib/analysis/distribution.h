/* How long the calls of each timed function took, summed over a profile's threads and labels. */
#ifndef LIB_ANALYSIS_DISTRIBUTION_H
#define LIB_ANALYSIS_DISTRIBUTION_H

#include <jansson.h>

#include "lib/profile/timed_stacks.h"

struct bucket_sum {
    uint32_t key; /* the bucket */
    uint64_t calls;
    uint64_t total_ns;
};

struct noted_call {
    const struct profile_sample *row; /* of METRIC_SLOWEST or METRIC_RUNNING */
    uint32_t stack;                   /* or NO_ID */
};

struct noted_calls {
    ARRAY(struct noted_call) list;
};

struct distribution {
    uint32_t key; /* the function */
    uint64_t calls;
    uint64_t total_ns;
    uint64_t longest_ns;
    uint64_t losses[CALL_LOSS_END - CALL_NEVER_RETURNED];
    TABLE(struct bucket_sum) buckets; /* in order, and not to be searched */
    struct noted_calls slowest;       /* the longest first */
    struct noted_calls running;       /* the oldest first; one for each thread */
};

/* It points into its profile. A zeroed one is empty. */
struct distributions {
    TABLE(struct distribution) functions; /* the greatest total first, and not to be searched */
};

#define AUTO_DISTRIBUTIONS __attribute__((cleanup(distributions_free)))

/* `only` is a glob, or NULL for all. False when out of memory. */
bool distributions_build(struct distributions *all, const struct profile *profile,
                         const char *only);
void distributions_free(struct distributions *all);

/* The duration that this percentage of the calls did not exceed, to within 2%. 0 with no calls. */
uint64_t distribution_percentile_ns(const struct distribution *distribution, unsigned percent);

/* Calls, total, percentiles and maximum: a new reference, or NULL when out of memory. */
json_t *distribution_figures(const struct distribution *distribution);

#endif
