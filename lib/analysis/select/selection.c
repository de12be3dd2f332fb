/* Reads a selection from a request, and applies its parts in turn. */
#include "lib/analysis/select/selection.h"

#include "common/own_labels.h"
#include "lib/analysis/select/filters.h"
#include "lib/analysis/select/gaps.h"
#include "lib/analysis/select/heap_notes.h"
#include "lib/base/fields.h"
#include "lib/profile/amounts.h"
#include "lib/profile/notes.h"
#include "lib/symbols/symbolize.h"

#define MISSING_METRIC_NOTE "This profile has no "

const char *const selection_keys[] = {
    "metric", "thread", "process", "state",       "hide_idle",   "labels", "focus",
    "ignore", "inline", "names",   "slower_than", "faster_than", "inside", NULL};

/* One string will do for a list of one. */
static bool read_texts(const json_t *request, const char *key, struct selection_texts *texts,
                       struct error *error)
{
    const json_t *list = json_object_get(request, key);
    if (!field_is_given(request, key))
        return true;
    size_t count = json_is_array(list) ? json_array_size(list) : 1;
    if (count > SELECTION_MAX_TEXTS)
        return error_set(error, ERROR_LIMIT, "\"%s\" has %zu entries, and the limit is %d", key,
                         count, SELECTION_MAX_TEXTS);
    for (size_t i = 0; i < count; i++) {
        const char *text = json_string_value(json_is_array(list) ? json_array_get(list, i) : list);
        if (!text)
            return error_set(error, ERROR_USAGE, "\"%s\" must be a list of strings", key);
        texts->items[texts->count++] = text;
    }
    return true;
}

static bool read_names(struct selection *selection, const json_t *request, struct error *error)
{
    unsigned position = 0;
    bool is_read = field_read_choice(request, "names", "full|short", &position, error);
    selection->short_names = position;
    return is_read;
}

static bool read_metric(struct selection *selection, const json_t *request, struct error *error)
{
    const char *name = NULL;
    if (!field_read_text(request, "metric", &name, error))
        return false;
    const struct metric *metric = name ? metric_with_name(name) : &metrics[selection->metric];
    if (metric && metric_makes_profile(metric)) {
        selection->metric = metric_id_of(metric);
        return true;
    }
    AUTO_BUFFER struct buffer known = {0};
    add_metric_names(&known, " or ");
    return error_set(error, ERROR_USAGE, "\"%s\" is no value for metric: use %s", name,
                     buffer_text(&known));
}

/* A state calls for a metric that has them, which need not be named. */
static bool read_state(struct selection *selection, const json_t *request, struct error *error)
{
    unsigned position;
    if (!field_read_choice(request, "state", THREAD_STATES, &position, error) ||
        !field_read_text(request, "state", &selection->state, error))
        return false;
    if (!selection->state || metrics[selection->metric].includes_waiting)
        return true;
    const struct metric *fitting = metrics;
    while (!fitting->includes_waiting)
        fitting++;
    if (field_is_given(request, "metric"))
        return error_set(error, ERROR_USAGE, "--state divides %s, not %s: use --metric %s",
                         fitting->title, metrics[selection->metric].title, fitting->name);
    selection->metric = metric_id_of(fitting);
    return true;
}

static bool read_labels(struct selection *selection, const json_t *request, struct error *error)
{
    if (!read_texts(request, "labels", &selection->labels, error))
        return false;
    for (size_t i = 0; i < selection->labels.count; i++) {
        const char *label = selection->labels.items[i];
        if (label[0] == '=' || !strchr(label, '='))
            return error_set(error, ERROR_USAGE,
                             "\"%s\" is not a label: write KEY=VALUE, as in route=/search", label);
    }
    return true;
}

static bool read_detail(struct selection *selection, const json_t *request, struct error *error)
{
    if (!field_read_flag(request, "inline", &selection->show_inlined, error))
        return false;
    selection->detail = selection->show_inlined ? SYMBOLIZE_LINES : SYMBOLIZE_NAMES;

    struct selection_texts details = {0};
    if (!read_texts(request, "detail", &details, error))
        return false;
    for (size_t i = 0; i < details.count; i++) {
        if (!strcmp(details.items[i], "lines"))
            selection->detail |= SYMBOLIZE_LINES;
        else if (!strcmp(details.items[i], "unused"))
            selection->detail |= SYMBOLIZE_UNUSED;
        else
            return error_set(error, ERROR_USAGE, "\"%s\" is no detail: use lines or unused",
                             details.items[i]);
    }
    return true;
}

static bool read_calls(struct selection_calls *calls, const json_t *request, struct error *error)
{
    if (!field_read_duration(request, "slower_than", &calls->slower_than_ns, error) ||
        !field_read_duration(request, "faster_than", &calls->faster_than_ns, error) ||
        !field_read_text(request, "inside", &calls->inside, error))
        return false;
    return !calls->faster_than_ns || calls->slower_than_ns < calls->faster_than_ns ||
           error_set(error, ERROR_USAGE, "no call is both slower than %s and faster than %s",
                     duration_format(calls->slower_than_ns).text,
                     duration_format(calls->faster_than_ns).text);
}

bool selection_from_json(struct selection *selection, const json_t *request, struct error *error)
{
    *selection = (struct selection){0};
    return read_metric(selection, request, error) && read_state(selection, request, error) &&
           read_names(selection, request, error) &&
           field_read_text(request, "thread", &selection->thread, error) &&
           field_read_text(request, "process", &selection->process, error) &&
           field_read_flag(request, "hide_idle", &selection->hides_idle, error) &&
           read_labels(selection, request, error) &&
           read_calls(&selection->calls, request, error) &&
           read_texts(request, "focus", &selection->focus, error) &&
           read_texts(request, "ignore", &selection->ignore, error) &&
           read_detail(selection, request, error);
}

static void note_missing_metric(struct profile *profile)
{
    const struct metric *metric = profile_metric(profile);
    profile_drop_notes(profile, MISSING_METRIC_NOTE);
    if (!metric->how_to_record || metric->is_of_heap ||
        profile->switched_on & 1U << profile->metric)
        return;
    ARRAY_EACH (sample, &profile->samples)
        if (sample->key.metric == profile->metric)
            return;
    /* With nothing at all in it, a profile cannot show what was switched on. */
    profile_note(profile, MISSING_METRIC_NOTE "%s%s. %s", metric->title,
                 profile->samples.count ? "" : ", and may have had it switched off",
                 metric->how_to_record);
}

bool selection_apply(const struct selection *selection, struct profile *profile,
                     struct error *error)
{
    profile->metric = selection->metric;
    profile->show_inlined = selection->show_inlined;
    note_missing_metric(profile);
    if (!profile_note_heap(profile, error))
        return false;

    bool by_stack = selection->focus.count || selection->ignore.count;
    bool by_calls = selection_is_by_calls(selection);
    bool applied = (!selection->hides_idle || select_busy_threads(profile)) &&
                   (!by_calls || select_durations(profile, &selection->calls)) &&
                   (!selection->process || select_process(profile, selection->process)) &&
                   (!selection->thread || select_thread(profile, selection->thread)) &&
                   (!selection->labels.count || select_labels(profile, &selection->labels)) &&
                   (!selection->state || select_state(profile, selection->state)) &&
                   (!by_stack || select_stacks(profile, &selection->focus, &selection->ignore)) &&
                   (!selection->short_names || select_short_names(profile));
    if (applied)
        profile_note_gaps(profile);
    /* Those filters scale a thread's times, which then no longer show whether it was idle. */
    if (applied && !by_stack && !by_calls && !selection->labels.count && !selection->process)
        note_idle_threads(profile);
    return (applied && !profile->failed) || error_no_memory(error);
}
