/* Joins the rules of everyone who wants calls timed. */
#include "daemon/runs/timed.h"

#include "lib/base/fields.h"
#include "lib/symbols/names/timing_rules.h"

static const char *run_rules(const struct run *run)
{
    return setting_text(&run->row.settings[SETTING_TIMING]);
}

void timed_rules(const struct stream *stream, struct buffer *rules)
{
    timing_rules_add_all(rules, stream->own_timing ? stream->own_timing : run_rules(stream->run));
    ARRAY_EACH (lease, &stream->run->leases)
        if (run_lease_applies(lease, WIRE_OP_TIME, stream->row.pid))
            timing_rules_add_all(rules, lease->functions);
}

static bool join(struct buffer *rules, const char *old, const char *more, struct error *error)
{
    timing_rules_add_all(rules, *more ? old : "");
    timing_rules_add_all(rules, more);
    if (rules->size > WIRE_MAX_TEXT)
        return error_set(error, ERROR_LIMIT,
                         "the globs of timed functions would take over %d bytes. Use `gprofctl "
                         "time off`, and begin again with fewer",
                         WIRE_MAX_TEXT);
    return !rules->failed || error_no_memory(error);
}

static bool change_stream(struct stream *stream, const char *more, struct error *error)
{
    AUTO_BUFFER struct buffer rules = {0};
    if (!join(&rules, stream->own_timing ? stream->own_timing : run_rules(stream->run), more,
              error))
        return false;
    char *copy = strdup(buffer_text(&rules));
    if (!copy)
        return error_no_memory(error);
    free(stream->own_timing);
    stream->own_timing = copy;
    return true;
}

bool timed_change(struct run *run, uint32_t pid, const char *more, struct error *error)
{
    struct stream *stream;
    TAILQ_FOREACH (stream, &run->streams, link)
        if (!stream->row.ended && (pid ? stream->row.pid == pid : stream->own_timing != NULL) &&
            !change_stream(stream, more, error))
            return false;
    AUTO_BUFFER struct buffer rules = {0};
    return pid || (join(&rules, run_rules(run), more, error) &&
                   (run_set(run, SETTING_TIMING, rules.size != 0, buffer_text(&rules)) ||
                    error_no_memory(error)));
}

const char *timed_rules_to_check_again(const struct stream *stream)
{
    return stream->row.first && stream->run->timing_problem ? run_rules(stream->run) : NULL;
}

uint32_t timed_renew(struct run *run)
{
    return run_set(run, SETTING_TIMING, *run_rules(run) != '\0', NULL);
}

bool timed_read_rules(const json_t *message, const char *key, bool is_on, struct buffer *rules,
                      struct error *error)
{
    const json_t *globs = json_object_get(message, key);
    const char *module = "";
    if (!field_read_text(message, "module", &module, error))
        return false;
    if (!field_is_given(message, key))
        return !*module || timing_rules_add(rules, is_on, module, "*", error);
    for (size_t i = 0; i < (json_is_array(globs) ? json_array_size(globs) : 1); i++) {
        const char *glob =
            json_string_value(json_is_array(globs) ? json_array_get(globs, i) : globs);
        if (!glob)
            return error_set(error, ERROR_USAGE, "\"%s\" must be a glob, or a list of them", key);
        if (!timing_rules_add(rules, is_on, module, glob, error))
            return false;
        if (rules->size > WIRE_MAX_TEXT)
            return error_set(error, ERROR_LIMIT, "\"%s\" may have at most %d bytes", key,
                             WIRE_MAX_TEXT);
    }
    return true;
}
