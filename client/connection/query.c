/* Sends a question to the daemon, or answers it here from a saved file. */
#include "client/connection/query.h"

#include <limits.h>

#include "client/base/output.h"
#include "client/connection/connection.h"
#include "client/connection/local_zone.h"
#include "client/options/selection_options.h"
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/select/selection.h"
#include "lib/base/base64.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/base/timestamp.h"
#include "lib/saved/saved.h"
#include "lib/symbols/symbolize.h"

#define SAVED_SUFFIX ".gprof"

/* Long enough for the first reading of a huge program's debug information. */
enum { TIMEOUT_SECONDS = 300 };

bool target_is_file(const char *target)
{
    if (!target)
        return false;
    const char *suffix = strrchr(target, '.');
    return strchr(target, '/') || (suffix && !strcmp(suffix, SAVED_SUFFIX));
}

bool target_is_name(const char *text)
{
    const char *tilde = strrchr(text, '~'), *number = tilde ? tilde + 1 : text;
    return number[strspn(number, "0123456789")] && text[0] != '@' && !target_is_file(text) &&
           strlen(text) <= MAX_NAME_SIZE;
}

static int timeout_ms(const json_t *request)
{
    double seconds = json_number_value(json_object_get(request, "for"));
    if (seconds > 0 && isatty(STDERR_FILENO))
        output_message("recording for %s...", duration_format((int64_t)(seconds * 1e9)).text);
    double ms = (seconds + TIMEOUT_SECONDS) * 1000;
    return ms < INT_MAX ? (int)ms : WAIT_FOREVER;
}

/* A daemon ignores the keys that it does not know, and the first release's may still be running. */
static const char *added_key(const json_t *request)
{
    static const struct {
        const char *command; /* NULL for any */
        const char *key;
    } added[] = {
        {NULL, "process"},        {NULL, "state"},       {NULL, "hide_idle"}, {NULL, "slower_than"},
        {NULL, "faster_than"},    {NULL, "inside"},      {"flat", "sort"},    {"flat", "by"},
        {"graph", "tree"},        {"graph", "function"}, {"count", "module"}, {"set", "heap"},
        {"set", "heap_interval"}, {"set", "kernel"},
    };
    const char *command = field_text(request, "command");
    for (size_t i = 0; i < LENGTH_OF(added); i++)
        if (json_object_get(request, added[i].key) &&
            (!added[i].command || !strcmp(added[i].command, command)))
            return added[i].key;
    return NULL;
}

static bool check_understood(int connection, const json_t *request, struct error *error)
{
    const char *key = added_key(request);
    if (!key)
        return true;
    json_auto_t *question = json_pack("{ss}", "command", "status");
    json_auto_t *status = question
                              ? connection_ask(connection, question, TIMEOUT_SECONDS * 1000, error)
                              : json_no_memory(error);
    return status &&
           (field_integer(status, "protocol") >= 2 ||
            error_set(
                error, ERROR_FAILED,
                "the running gprofd is too old to know \"%s\". Restart it: `gprofctl shutdown` "
                "loses nothing, and the next command starts this release's",
                key));
}

json_t *query_daemon(const struct invocation *invocation, const char *name, struct error *error)
{
    if (target_is_file(invocation->target)) {
        error_format(error, ERROR_FAILED,
                     "%s names a saved file, and %s needs a run: see `gprofctl list`",
                     invocation->target, name);
        return NULL;
    }
    json_t *built = invocation->request ? json_copy(invocation->request) : json_object();
    built = json_answer_with(built, "command", json_string(name), error);
    if (invocation->target)
        built = json_answer_with(built, "target", text_to_json(invocation->target), error);
    json_auto_t *request = built;
    AUTO_CLOSE int connection = request ? connection_open(AUTOSTART_IF_ALLOWED, error) : -1;
    if (connection < 0 || !check_understood(connection, request, error))
        return NULL;
    return connection_ask(connection, request, timeout_ms(request), error);
}

static bool refuse_window(const struct invocation *invocation, const struct profile *profile,
                          struct error *error)
{
    const char *key = request_window_key(invocation->request);
    if (key)
        return error_set(error, ERROR_FAILED,
                         "--%s cannot narrow %s, which is one sum from %s to %s. Give the "
                         "window to `gprofctl save` instead",
                         key, invocation->target, time_format_local(profile->from_ns).text,
                         time_format_local(profile->to_ns).text);
    return true;
}

static struct profile *profile_from_file(const struct invocation *invocation, struct error *error)
{
    struct selection selection;
    if (!selection_from_json(&selection, invocation->request, error))
        return NULL;
    AUTO_PROFILE struct profile *profile = saved_read(invocation->target, error);
    if (!profile || !refuse_window(invocation, profile, error) ||
        !selection_apply(&selection, profile, error))
        return NULL;
    return profile_move_to_local_zone(TAKE(profile));
}

static json_t *detail_names(unsigned detail)
{
    json_t *names = json_array();
    if (detail & SYMBOLIZE_LINES)
        json_list_add(&names, json_string("lines"));
    if (detail & SYMBOLIZE_UNUSED)
        json_list_add(&names, json_string("unused"));
    return names;
}

static struct profile *profile_from_daemon(const struct invocation *invocation, unsigned detail,
                                           struct error *error)
{
    json_t *selection = invocation->request ? json_copy(invocation->request) : json_object();
    json_auto_t *request = json_answer_with(selection, "detail", detail_names(detail), error);
    struct invocation detailed = {.target = invocation->target, .request = request};
    json_auto_t *answer = request ? query_daemon(&detailed, "profile", error) : NULL;
    if (!answer)
        return NULL;

    const json_t *text = json_object_get(answer, "profile");
    AUTO_BUFFER struct buffer bytes = {0};
    if (!base64_decode(&bytes, json_string_value(text), json_string_length(text))) {
        error_format(error, ERROR_FAILED, "cannot decode the daemon's answer");
        return NULL;
    }
    return profile_move_to_local_zone(
        saved_decode(bytes.data, bytes.size, "the daemon's answer", error));
}

struct profile *query_profile(const struct invocation *invocation, unsigned detail,
                              struct error *error)
{
    return target_is_file(invocation->target) ? profile_from_file(invocation, error)
                                              : profile_from_daemon(invocation, detail, error);
}

json_t *query_answer(const struct invocation *invocation, const char *name, struct error *error)
{
    const struct answer *answer = answer_find(name);
    if (!answer || !target_is_file(invocation->target))
        return query_daemon(invocation, name, error);
    AUTO_PROFILE struct profile *profile = profile_from_file(invocation, error);
    return profile ? answer->build(profile, invocation->request, error) : NULL;
}
