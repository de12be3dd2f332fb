/* Chooses round times for points, and adds amounts to them. */
#include "lib/profile/points.h"

#include "lib/base/clock.h"

/* Each is a multiple of every step in which history is kept that is not wider. */
static int64_t round_width(int64_t least_ns)
{
    static const int64_t widths[] = {
        SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND, 20 * SECOND, 30 * SECOND,
        MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 20 * MINUTE, 30 * MINUTE,
        HOUR,   2 * HOUR,   3 * HOUR,   6 * HOUR,    12 * HOUR,
    };
    for (size_t i = 0; i < LENGTH_OF(widths); i++)
        if (widths[i] >= least_ns)
            return widths[i];
    const int64_t day_ns = 24 * HOUR;
    return (earlier(least_ns - 1, FOREVER / 2) / day_ns + 1) * day_ns;
}

void profile_plan_points(struct profile *profile, size_t most, least_point_width *least,
                         const void *context)
{
    ARRAY_FREE(&profile->point_ends);
    table_free(&profile->moments);
    int64_t wanted_ns = (profile->to_ns - profile->from_ns - 1) / (int64_t)most + 1,
            at = profile->from_ns;
    do {
        int64_t width_ns = round_width(later(wanted_ns, least(context, at)));
        at += earlier(width_ns - at % width_ns, profile->to_ns - at);
        profile->failed |= !ARRAY_PUSH(&profile->point_ends, at);
    } while (at < profile->to_ns && !profile->failed);
}

uint32_t profile_point_at(const struct profile *profile, int64_t ns)
{
    size_t first = 0, last = profile->point_ends.count - 1;
    while (first < last) {
        size_t middle = (first + last) / 2;
        if (profile->point_ends.items[middle] < ns)
            first = middle + 1;
        else
            last = middle;
    }
    return (uint32_t)first;
}

void profile_add_moment(struct profile *profile, struct moment_key key, uint64_t amount)
{
    struct profile_moment *moment = TABLE_INTERN(&profile->moments, &key);
    profile->failed |= !moment;
    if (moment)
        moment->amount = amounts_merged(metrics[key.sample.metric].merge, moment->amount, amount);
}
