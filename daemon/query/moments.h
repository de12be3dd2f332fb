/* Finds when a profile's samples were taken, by reading its slices a second time, once it is known
 * which of them a selection keeps. It runs on a worker. */
#ifndef DAEMON_QUERY_MOMENTS_H
#define DAEMON_QUERY_MOMENTS_H

#include "daemon/query/view.h"

struct catalog_samples {
    int64_t catalog;
    struct window window;
    size_t series_count;
    uint32_t *samples; /* by series: a position in `keys`, plus one; or 0 */
};

/* Of a series of what is held. Positions are as in catalog_samples. */
struct level_origin {
    uint32_t held;
    uint32_t growth;
    int64_t until_ns; /* when all of its amounts cease to count */
};

struct catalog_levels {
    int64_t catalog;
    struct window window;
    int64_t start_ns; /* of the growth */
    size_t series_count;
    struct level_origin *origins; /* by series */
};

/* Where a profile's samples came from. A zeroed one is empty. */
struct sample_origins {
    ARRAY(struct catalog_samples) catalogs;
    ARRAY(struct catalog_levels) levels;
    ARRAY(struct sample_key) keys; /* as they were before any selection */
    size_t thread_count;           /* the same */
};

/* Makes room for the `samples` of one more catalog, and returns them. NULL when out of memory. */
uint32_t *origins_add_catalog(struct sample_origins *origins, int64_t catalog, struct window window,
                              size_t series_count);

/* Call once the profile is gathered. False when out of memory. */
bool origins_finish(struct sample_origins *origins, struct profile *profile);

void origins_free(struct sample_origins *origins);

/* Gives the profile about `points` points, from the view that it was gathered from. Unless
 * `by_sample`, there is one moment for each point and metric, which is good only for a timeline. */
bool moments_fill(struct profile *profile, struct view *view, const struct sample_origins *origins,
                  size_t points, bool by_sample, struct error *error);

#endif
