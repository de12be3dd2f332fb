/* Reads what reports have in common: their metric, and how long calls were counted. */
#ifndef CLIENT_RENDER_REPORT_FIELDS_H
#define CLIENT_RENDER_REPORT_FIELDS_H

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
