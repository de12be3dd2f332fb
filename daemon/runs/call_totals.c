/* Sums timed calls into coarse buckets, and describes them. */
#include "daemon/runs/call_totals.h"

#include "lib/analysis/json_values.h"
#include "lib/base/fields.h"

static uint64_t limit_ns(size_t bucket)
{
    static const uint64_t in_decade[] = {1000, 2500, 5000};
    uint64_t ns = in_decade[bucket % LENGTH_OF(in_decade)];
    for (size_t decade = bucket / LENGTH_OF(in_decade); decade; decade--)
        ns *= 10;
    return ns;
}

static struct call_total *total_of(struct call_totals *totals, const struct call_total_key *key)
{
    return totals->functions.count < MOST_CALL_TOTALS ? TABLE_INTERN(&totals->functions, key)
                                                      : TABLE_FIND(&totals->functions, key);
}

void call_totals_add(struct call_totals *totals, struct call_total_key key, uint64_t calls,
                     uint64_t total_ns)
{
    struct call_total *total = calls ? total_of(totals, &key) : NULL;
    if (!total)
        return;
    size_t bucket = 0;
    while (bucket < CALL_TOTAL_BUCKETS - 1 && total_ns / calls > limit_ns(bucket))
        bucket++;
    total->calls[bucket] += calls;
    total->total_ns += total_ns;
}

void call_totals_name(struct call_totals *totals, struct call_total_key key, const char *name,
                      const char *path)
{
    enum { LONGEST_NAME = 256 };
    struct call_total *total = total_of(totals, &key);
    if (!total || total->name_plus_one)
        return;
    total->module = pool_intern(&totals->texts, basename(path), strlen(basename(path)));
    if (total->module != NO_ID)
        total->name_plus_one = pool_intern(&totals->texts, name, strnlen(name, LONGEST_NAME)) + 1;
}

/* Each bucket counts the calls up to its limit, as in Prometheus. `before` may be NULL. */
static json_t *buckets_json(const struct call_total *total, const json_t *before)
{
    json_t *buckets = json_array();
    uint64_t calls = 0;
    for (size_t i = 0; i < CALL_TOTAL_BUCKETS; i++) {
        calls += total->calls[i];
        json_t *limit = i + 1 < CALL_TOTAL_BUCKETS ? json_seconds(limit_ns(i)) : json_null();
        uint64_t earlier = (uint64_t)field_integer(json_array_get(before, i), "calls");
        json_list_add(&buckets, json_pack("{so so}", "up_to_seconds", limit, "calls",
                                          json_count(calls + earlier)));
    }
    return buckets;
}

/* A function has several totals after a rebuild, and one for each of its clones. */
static bool describe(const struct call_total *total, const char *const texts[3], json_t *all)
{
    AUTO_BUFFER struct buffer key = {0};
    for (size_t i = 0; i < 3; i++)
        text_add_json(&key, texts[i]);
    const json_t *before = json_object_get(all, buffer_text(&key));
    /* clang-format off */
    json_t *entry = json_pack("{so so so sf so}",
        "name", text_to_json(texts[0]),
        "function", text_to_json(texts[1]),
        "module", text_to_json(texts[2]),
        "total_seconds", seconds_of(total->total_ns) + field_number(before, "total_seconds"),
        "buckets", buckets_json(total, json_object_get(before, "buckets")));
    /* clang-format on */
    return json_object_set_new(all, buffer_text(&key), entry) == 0 && !key.failed;
}

bool call_totals_describe(const struct call_totals *totals, const struct pool *run_names,
                          json_t *all)
{
    const struct pool_entry *own = totals->texts.entries.items;
    ARRAY_EACH (total, &totals->functions)
        if (total->name_plus_one && total->total_ns &&
            !describe(total,
                      (const char *[]){run_names->entries.items[total->key.run_name].bytes,
                                       own[total->name_plus_one - 1].bytes,
                                       own[total->module].bytes},
                      all))
            return false;
    return true;
}

void call_totals_free(struct call_totals *totals)
{
    table_free(&totals->functions);
    pool_free(&totals->texts);
}
