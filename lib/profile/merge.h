/* Sums named profiles, which may be of different builds and machines. */
#ifndef LIB_PROFILE_MERGE_H
#define LIB_PROFILE_MERGE_H

#include "lib/base/buffer.h"
#include "lib/profile/profile.h"

/* Of the profiles that have a function: how long they lasted, and how long it was counted for. */
struct counted_time {
    double whole_ns;
    double counted_ns;
};

/* A zeroed one holds no profile yet. */
struct merger {
    struct profile *sum;
    uint32_t sources; /* how many the sum's threads are from */
    struct pool names;
    uint32_t metrics_in_some, metrics_not_in_all; /* a bit for each */
    ARRAY(struct counted_time) counted;           /* by the sum's function id */
    ARRAY(bool) has_lines;                        /* by its location id: is in its block_lines */

    /* Until the end, a moment's point is its position here. */
    TABLE(struct point_end { int64_t key; }) point_ends;
    int64_t widest_point_ns;
    bool lacks_points;
};

/* Both are false when out of memory. `sum` is good once merger_finish has followed at least one
 * merger_add, and until merger_free. */
bool merger_add(struct merger *merger, const struct profile *profile);
bool merger_finish(struct merger *merger);
void merger_free(struct merger *merger);

#endif
