/* Turns a metric's raw amounts into the numbers and words that reports show. */
#ifndef LIB_PROFILE_AMOUNTS_H
#define LIB_PROFILE_AMOUNTS_H

#include "common/metrics.h"
#include "lib/base/buffer.h"
#include "lib/base/quantity.h"

static inline double amount_in(const struct unit *unit, uint64_t raw)
{
    return (double)raw / (double)unit->raw_per_unit;
}

/* "1.25", for a column under the unit's name, and "1.25 s", for a sentence. */
struct short_text amount_number(const struct unit *unit, double amount);
struct short_text amount_phrase(const struct unit *unit, double amount);

/* Appends the names that --metric takes, with `separator` between them. */
void add_metric_names(struct buffer *out, const char *separator);

#endif
