/* The answer timeline: how much of the metric fell in each of a row of short stretches. */
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/select/gaps.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/profile/points.h"

static json_t *resident_json(const struct profile *profile, size_t point)
{
    uint64_t bytes = point < profile->resident.count ? profile->resident.items[point] : 0;
    return json_count_or_null(bytes, bytes);
}

static json_t *point_json(const struct profile *profile, size_t first, size_t last, uint64_t amount)
{
    const struct unit *unit = profile_unit(profile);
    /* clang-format off */
    return json_pack("{ss ss so so}",
        "from", time_format_rfc3339(profile_point_start(profile, first)).text,
        "to", time_format_rfc3339(profile->point_ends.items[last]).text,
        unit->name, json_amount(unit, amount),
        "resident_bytes", resident_json(profile, last));
    /* clang-format on */
}

/* A file may have many more points than are wanted, and then some are joined. */
static json_t *points_json(const struct profile *profile, size_t most)
{
    size_t count = profile->point_ends.count;
    size_t joined = count > most + 2 ? (count + most - 1) / most : 1;
    AUTO_FREE uint64_t *amounts = calloc(count, sizeof *amounts);
    if (!amounts)
        return NULL;
    ARRAY_EACH (moment, &profile->moments) {
        uint64_t *sum = &amounts[moment->key.point / joined];
        if (moment->key.sample.metric == profile->metric)
            *sum = amounts_merged(profile_metric(profile)->merge, *sum, moment->amount);
    }
    for (size_t i = 1; profile_metric(profile)->merge == MERGE_LEVEL && i < count; i++)
        amounts[i] += amounts[i - 1];
    json_t *points = json_array();
    for (size_t first = 0; first < count; first += joined) {
        size_t end = first + joined < count ? first + joined : count;
        json_list_add(&points, point_json(profile, first, end - 1, amounts[first / joined]));
    }
    return points;
}

json_t *answer_timeline(const struct profile *profile, const json_t *request, struct error *error)
{
    int64_t most = DEFAULT_POINTS;
    if (!field_read_integer(request, "points", 1, MAX_POINTS, &most, error))
        return NULL;
    if (!profile->point_ends.count) {
        error_format(error, ERROR_NO_DATA,
                     "this file has no timeline: it, or one that was merged into it, is from an "
                     "earlier release. Save the run again, or ask about the run itself");
        return NULL;
    }
    return json_answer_with(answer_without_notes_on_names(answer_summary(profile)), "points",
                            points_json(profile, (size_t)most), error);
}
