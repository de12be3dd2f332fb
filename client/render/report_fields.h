/* Reads what reports have in common: their metric, and how long calls were counted. */
#ifndef CLIENT_RENDER_REPORT_FIELDS_H
#define CLIENT_RENDER_REPORT_FIELDS_H

#include <math.h>

#include "lib/base/fields.h"
#include "lib/profile/amounts.h"

/* The client checks --metric before it asks, so an answer is in one that it knows. */
static inline const struct metric *field_metric(const json_t *answer)
{
    const struct metric *metric = metric_with_name(field_text(answer, "metric"));
    return metric ? metric : &metrics[0];
}

static inline const struct unit *field_unit(const json_t *answer)
{
    return field_metric(answer)->unit;
}

/* What percentages are of. Growth has none, since gains and losses cancel in its total. */
static inline double whole_of(const struct metric *metric, double total)
{
    return metric->merge == MERGE_CHANGE ? NAN : total;
}

static inline double field_whole(const json_t *answer)
{
    return whole_of(field_metric(answer), field_number(answer, field_unit(answer)->total_field));
}

/* The part of a report's window for which a function was counted. An older daemon gives one figure
 * for all. */
static inline double field_counted_share(const json_t *answer, const json_t *function)
{
    if (json_object_get(function, "counted_share"))
        return field_is_number(function, "counted_share") ? field_number(function, "counted_share")
                                                          : 1;
    double window = (double)(field_time(answer, "to") - field_time(answer, "from")) / 1e9;
    double counted = field_number(answer, "counted_seconds");
    return counted > 0 && counted < window ? counted / window : 1;
}

#endif
