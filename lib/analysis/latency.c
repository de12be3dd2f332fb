/* The answer latency, and the part of a diff that compares percentiles. */
#include "lib/analysis/answers.h"
#include "lib/analysis/distribution.h"
#include "lib/analysis/heat_map.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/select/selection.h"
#include "lib/base/clock.h"
#include "lib/base/fields.h"
#include "lib/profile/notes.h"

enum { MOST_SLOWEST = 10, MOST_RUNNING = 100 };

static json_t *time_json(uint64_t ms)
{
    int64_t ns = ms < (uint64_t)(INT64_MAX / MILLISECOND) ? (int64_t)ms * MILLISECOND : 0;
    return json_string(time_format_rfc3339(ns).text);
}

static void add_names(json_t **names, const struct profile *profile, uint32_t stack)
{
    for (; stack != NO_ID; stack = profile->stacks.items[stack].key.parent) {
        uint32_t count;
        const struct profile_frame *frames =
            profile_shown_frames(profile, profile->stacks.items[stack].key.location, &count);
        for (uint32_t i = 0; i < count; i++)
            json_list_add(names, text_to_json(profile_function_name(profile, frames[i].function)));
    }
}

static json_t *labels_json(const struct profile *profile, uint32_t set)
{
    size_t count;
    const struct profile_label *labels = profile_labels(profile, set, &count);
    json_auto_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        json_auto_t *key = json_profile_text(profile, labels[i].key);
        if (json_object_set_new(object, json_string_value(key),
                                json_profile_text(profile, labels[i].value)) != 0)
            return NULL;
    }
    return json_incref(object);
}

/* A running call's stack goes through its function. That of a call that has ended lacks it. */
static json_t *call_json(const struct profile *profile, uint32_t function,
                         const struct noted_call *call)
{
    const struct profile_sample *row = call->row;
    bool is_running = row->key.metric == METRIC_RUNNING;
    struct profile_thread thread = {0};
    if (row->key.thread != NO_ID)
        thread = profile->threads.items[row->key.thread];
    json_t *stack = json_array();
    if (!is_running || call->stack == NO_ID)
        json_list_add(&stack, text_to_json(profile_function_name(profile, function)));
    add_names(&stack, profile, call->stack);
    /* clang-format off */
    return json_pack("{so so sI sI so so so}",
        "seconds", is_running ? json_real((double)row->count / 1e3) : json_seconds(row->amount),
        "started", time_json(is_running ? row->amount - row->count : row->count),
        "pid", (json_int_t)thread.pid,
        "tid", (json_int_t)thread.tid,
        "thread", json_profile_text(profile, thread.name),
        "labels", labels_json(profile, row->key.labels),
        "stack", stack);
    /* clang-format on */
}

static json_t *calls_json(const struct profile *profile, uint32_t function,
                          const struct noted_calls *calls, size_t most)
{
    json_t *list = json_array();
    for (size_t i = 0; i < calls->list.count && i < most; i++)
        json_list_add(&list, call_json(profile, function, &calls->list.items[i]));
    return list;
}

static json_t *histogram_json(const struct distribution *distribution)
{
    json_t *list = json_array();
    ARRAY_EACH (bucket, &distribution->buckets)
        json_list_add(&list, json_pack("{so so so}", "from_seconds",
                                       json_seconds(bucket_start_ns(bucket->key)), "up_to_seconds",
                                       json_seconds(bucket_start_ns(bucket->key + 1)), "calls",
                                       json_count(bucket->calls)));
    return list;
}

static json_t *loss_json(const struct distribution *distribution, enum call_loss loss)
{
    return json_count(distribution->losses[loss - CALL_NEVER_RETURNED]);
}

static json_t *function_json(const struct profile *profile, const struct distribution *of)
{
    struct function_key key = profile->functions.items[of->key].key;
    json_auto_t *row = json_pack("{so so}", "name", json_profile_text(profile, key.name), "module",
                                 json_profile_text(profile, key.module_path));
    json_auto_t *figures = distribution_figures(of);
    /* clang-format off */
    json_auto_t *details = json_pack("{so so so so so so so}",
        "unreturned_calls", loss_json(of, CALL_NEVER_RETURNED),
        "interrupted_calls", loss_json(of, CALL_OUTLASTED_TIMING),
        "untimed_calls", loss_json(of, CALL_FOUND_NO_ROOM),
        "histogram", histogram_json(of),
        "slowest", calls_json(profile, of->key, &of->slowest, MOST_SLOWEST),
        "running_threads", json_count(of->running.list.count),
        "running", calls_json(profile, of->key, &of->running, MOST_RUNNING));
    /* clang-format on */
    bool is_whole = json_object_update(row, figures) == 0 && json_object_update(row, details) == 0;
    return is_whole ? json_incref(row) : NULL;
}

static const char *note_for(const struct profile *profile, const struct distributions *all,
                            const json_t *request)
{
    if (field_is_given(request, "focus") || field_is_given(request, "ignore"))
        return "Durations are kept by function, not by stack, so --focus and --ignore look only at "
               "the timed function's name.";
    if (field_is_given(request, "state"))
        return "Durations are of whole calls, so --state does not narrow them. Give it to flat, "
               "with --inside GLOB.";
    if (all->functions.count || profile_has_note(profile, NOTHING_TIMED_NOTE))
        return NULL;
    if (field_is_given(request, "time"))
        return "None of those functions was called in this time.";
    return field_is_given(request, "functions")
               ? "No call of such a function was timed. Without --for, --functions only narrows "
                 "the report."
               : NOTHING_TIMED_NOTE;
}

/* For the function that the request names, or else the first. */
static void add_heat_map(json_t *functions, const struct profile *profile,
                         const struct distributions *all, const json_t *request)
{
    size_t chosen = 0;
    for (size_t i = json_array_size(functions); i--;)
        if (json_equal(json_object_get(json_array_get(functions, i), "name"),
                       json_object_get(request, "heat_map")))
            chosen = i;
    if (chosen < all->functions.count && field_is_given(request, "points"))
        json_object_set_new(json_array_get(functions, chosen), "heat_map",
                            heat_map_json(profile, all->functions.items[chosen].key));
}

/* Notes on rows such as [unsampled] are about samples, and this answer has none. Those on counting
 * would seem to be about the timed calls. */
static void drop_other_notes(json_t *notes)
{
    for (size_t i = json_array_size(notes); i--;) {
        const char *note = json_string_value(json_array_get(notes, i));
        if (*note == '[' || !strncmp(note, COUNTING_NOTE, strlen(COUNTING_NOTE)))
            json_array_remove(notes, i);
    }
}

json_t *answer_latency(const struct profile *profile, const json_t *request, struct error *error)
{
    const char *only = NULL;
    AUTO_DISTRIBUTIONS struct distributions all = {0};
    if (!field_read_text(request, "functions", &only, error))
        return NULL;
    if (!distributions_build(&all, profile, only))
        return json_no_memory(error);
    json_t *functions = json_array();
    ARRAY_EACH (distribution, &all.functions)
        json_list_add(&functions, function_json(profile, distribution));
    add_heat_map(functions, profile, &all, request);
    json_t *answer = json_answer_with(answer_summary(profile), "functions", functions, error);
    drop_other_notes(json_object_get(answer, "notes"));
    const char *note = note_for(profile, &all, request);
    if (answer && note)
        json_array_append_new(json_object_get(answer, "notes"), json_string(note));
    return answer;
}

/* The function of that name, in the module of that name if there are several. */
static const struct distribution *counterpart(const struct distributions *all,
                                              const struct profile *profile, const char *name,
                                              const char *path)
{
    const struct distribution *found = NULL;
    ARRAY_EACH (distribution, &all->functions) {
        struct function_key key = profile->functions.items[distribution->key].key;
        if (!strcmp(profile_text(profile, key.name), name) &&
            (!found || !strcmp(basename(profile_text(profile, key.module_path)), basename(path))))
            found = distribution;
    }
    return found;
}

json_t *latency_changes(const struct profile *base, const struct profile *new, const char *only)
{
    const struct profile *profiles[DIFF_SIDES] = {base, new};
    AUTO_DISTRIBUTIONS struct distributions before = {0}, after = {0};
    const struct distributions *sides[DIFF_SIDES] = {&before, &after};
    if (!distributions_build(&before, base, only) || !distributions_build(&after, new, only))
        return NULL;
    json_t *changes = json_array();
    for (int side = DIFF_NEW; side >= DIFF_BASE; side--) {
        ARRAY_EACH (own, &sides[side]->functions) {
            struct function_key key = profiles[side]->functions.items[own->key].key;
            const char *name = profile_text(profiles[side], key.name);
            const char *path = profile_text(profiles[side], key.module_path);
            const struct distribution *other =
                counterpart(sides[!side], profiles[!side], name, path);
            if (other && side == DIFF_BASE)
                continue;
            json_list_add(&changes,
                          json_pack("{so so so so}", "name", text_to_json(name), "module",
                                    text_to_json(path), side == DIFF_NEW ? "new" : "base",
                                    distribution_figures(own), side == DIFF_NEW ? "base" : "new",
                                    other ? distribution_figures(other) : json_null()));
        }
    }
    return changes;
}
