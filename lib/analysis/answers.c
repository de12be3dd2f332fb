/* The table of answers, and the summary that they share. */
#include "lib/analysis/answers.h"

#include "lib/analysis/json_values.h"
#include "lib/base/base64.h"
#include "lib/base/timestamp.h"
#include "lib/saved/saved.h"
#include "lib/symbols/symbolize.h"

static json_t *answer_profile(const struct profile *profile, const json_t *request,
                              struct error *error)
{
    (void)request;
    AUTO_BUFFER struct buffer bytes = {0}, text = {0};
    if (!saved_encode(&bytes, profile, error))
        return NULL;
    base64_encode(&text, bytes.data, bytes.size);
    json_t *encoded = text.failed ? NULL : json_stringn_nocheck(text.data, text.size);
    return json_answer_with(json_object(), "profile", encoded, error);
}

static const struct answer answers[] = {
    {"flat", SYMBOLIZE_NAMES, answer_flat},         {"graph", SYMBOLIZE_NAMES, answer_graph},
    {"threads", SYMBOLIZE_NAMES, answer_threads},   {"annotate", SYMBOLIZE_LINES, answer_annotate},
    {"profile", SYMBOLIZE_NAMES, answer_profile},   {"symbols", SYMBOLIZE_NAMES, answer_symbols},
    {"timeline", SYMBOLIZE_NAMES, answer_timeline}, {"latency", SYMBOLIZE_NAMES, answer_latency},
};

const struct answer *answer_find(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(answers); i++)
        if (!strcmp(answers[i].name, name))
            return &answers[i];
    return NULL;
}

static json_t *notes_of(const struct profile *profile)
{
    json_t *notes = json_array();
    ARRAY_EACH (note, &profile->notes)
        json_list_add(&notes, json_profile_text(profile, *note));
    return notes;
}

static json_t *heap_json(const struct profile_heap *heap)
{
    /* clang-format off */
    return json_pack("{ss sI sI}",
        "since", time_format_rfc3339(heap->watched_ns).text,
        "interval_bytes", (json_int_t)heap->interval,
        "resident_growth_bytes", (json_int_t)heap->resident_change);
    /* clang-format on */
}

json_t *answer_summary(const struct profile *profile)
{
    const struct unit *unit = profile_unit(profile);
    uint64_t total = 0, samples = 0;
    ARRAY_EACH (sample, &profile->samples) {
        if (sample->key.metric == profile->metric) {
            total += sample->amount;
            samples += sample->count;
        }
    }
    struct profile_thread sum = {0};
    ARRAY_EACH (thread, &profile->threads) {
        sum.user_ns += thread->user_ns;
        sum.system_ns += thread->system_ns;
        sum.wall_ns += thread->wall_ns;
    }

    /* clang-format off */
    json_t *summary = json_pack("{so ss ss ss so so si sb so so so so so so so}",
        "name", json_profile_text(profile, profile->name),
        "metric", profile_metric(profile)->name,
        "from", time_format_rfc3339(profile->from_ns).text,
        "to", time_format_rfc3339(profile->to_ns).text,
        unit->total_field, json_amount(unit, total),
        "samples", json_count(samples),
        "rate", (int)profile->rate_hz,
        "paused", profile->is_paused,
        "user_seconds", json_seconds(sum.user_ns),
        "system_seconds", json_seconds(sum.system_ns),
        "wall_seconds", json_seconds(sum.wall_ns),
        "counted_seconds", profile->counted_ns ? json_seconds(profile->counted_ns) : json_null(),
        "lost_samples", json_count(profile->lost_samples),
        "lost_calls", json_count(profile->lost_calls),
        "notes", notes_of(profile));
    /* clang-format on */
    if (!profile_metric(profile)->is_of_heap)
        return summary;
    struct error error;
    summary = json_with_heap_error(summary, "error_bytes", profile, samples);
    return json_answer_with(summary, "heap", heap_json(&profile->heap), &error);
}
