/* Turns a metric's raw amounts into the numbers and words that reports show. */
#ifndef LIB_PROFILE_AMOUNTS_H
#define LIB_PROFILE_AMOUNTS_H

#include "lib/base/buffer.h"
#include "lib/base/quantity.h"
#include "lib/profile/profile.h"

static inline double amount_in(const struct unit *unit, uint64_t raw)
{
    return (unit->is_time ? (double)raw : (double)(int64_t)raw) / (double)unit->raw_per_unit;
}

static inline uint64_t amount_size(uint64_t raw)
{
    return (int64_t)raw < 0 ? 0 - raw : raw;
}

/* For qsort. No amount of time is large enough to look negative. */
static inline int amounts_order(uint64_t a, uint64_t b)
{
    return ((int64_t)a > (int64_t)b) - ((int64_t)a < (int64_t)b);
}

/* A bound on the standard deviation of a figure of the heap that rests on so many samples. */
double heap_error(const struct profile *profile, double samples);

/* "1.25", for a column under the unit's name, and "1.25 s", for a sentence. Bytes are "1.25 MB" in
 * both. */
struct short_text amount_number(const struct unit *unit, double amount);
struct short_text amount_phrase(const struct unit *unit, double amount);

/* Appends the names that --metric takes, with `separator` between them. */
void add_metric_names(struct buffer *out, const char *separator);

#endif
