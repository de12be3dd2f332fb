/* Sums the moments of a function's buckets into cells. */
#include "lib/analysis/heat_map.h"

#include "lib/analysis/json_values.h"
#include "lib/base/timestamp.h"
#include "lib/profile/points.h"
#include "lib/profile/timed_stacks.h"

struct heat_cell {
    struct heat_key {
        uint32_t point;
        uint32_t row;
    } key;
    uint64_t calls;
};

/* Rows begin where steps do, so that a selection of them is exact. The first is all under 1 us. */
static uint64_t row_start_ns(uint32_t row)
{
    static const uint64_t in_decade[] = {1000, 2000, 3000, 5000, 7000};
    uint64_t ns = row ? in_decade[(row - 1) % LENGTH_OF(in_decade)] : 0;
    for (size_t decade = row ? (row - 1) / LENGTH_OF(in_decade) : 0; decade; decade--)
        ns *= 10;
    return ns;
}

/* A bucket that lies across two rows goes where the mean of its calls does. */
static uint32_t row_of(const struct profile_sample *bucket)
{
    enum { LAST_ROW = 70 };
    uint32_t row = 0;
    while (row < LAST_ROW && bucket->amount / bucket->count >= row_start_ns(row + 1))
        row++;
    return row;
}

static json_t *cell_json(const struct profile *profile, const struct heat_cell *cell)
{
    /* clang-format off */
    return json_pack("{ss ss so so so}",
        "from", time_format_rfc3339(profile_point_start(profile, cell->key.point)).text,
        "to", time_format_rfc3339(profile->point_ends.items[cell->key.point]).text,
        "from_seconds", json_seconds(row_start_ns(cell->key.row)),
        "up_to_seconds", json_seconds(row_start_ns(cell->key.row + 1)),
        "calls", json_count(cell->calls));
    /* clang-format on */
}

json_t *heat_map_json(const struct profile *profile, uint32_t function)
{
    AUTO_TABLE TABLE(struct heat_cell) cells = {0};
    ARRAY_EACH (moment, &profile->moments) {
        const struct sample_key *key = &moment->key.sample;
        if (key->metric != METRIC_LATENCY || key->stack == NO_ID)
            continue;
        struct timed_stack timed = timed_stack_read(profile, key->stack);
        if (timed.function != function || timed.number >= DURATION_BUCKETS)
            continue;
        const struct profile_sample *bucket = TABLE_FIND(&profile->samples, key);
        if (!bucket || !bucket->count)
            continue;
        struct heat_key place = {moment->key.point, row_of(bucket)};
        struct heat_cell *cell = TABLE_INTERN(&cells, &place);
        if (!cell)
            return NULL;
        cell->calls += moment->amount;
    }
    json_t *list = json_array();
    ARRAY_EACH (cell, &cells)
        json_list_add(&list, cell_json(profile, cell));
    return list;
}
