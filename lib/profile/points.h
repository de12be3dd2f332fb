/* Divides a profile's stretch into the points of a timeline. */
#ifndef LIB_PROFILE_POINTS_H
#define LIB_PROFILE_POINTS_H

#include "lib/profile/profile.h"

enum { SAVED_POINTS = 120, DEFAULT_POINTS = 60, MAX_POINTS = 2000 };

/* How narrow a point that starts at this time may be: a second, or another round length. */
typedef int64_t least_point_width(const void *context, int64_t from_ns);

/* Replaces the profile's `point_ends` with about `most` or fewer, and drops its moments. All but
 * the last lie on round times, so they stay where they are as the stretch moves on. */
void profile_plan_points(struct profile *profile, size_t most, least_point_width *least,
                         const void *context);

/* The point that holds a time, or the nearest. There must be one. */
uint32_t profile_point_at(const struct profile *profile, int64_t ns);

static inline int64_t profile_point_start(const struct profile *profile, size_t point)
{
    return point ? profile->point_ends.items[point - 1] : profile->from_ns;
}

void profile_add_moment(struct profile *profile, struct moment_key key, uint64_t amount);

#endif
