/* begin: gives a run its owner, name and labels before its program starts. */
#include "daemon/base/hex.h"
#include "daemon/commands/commands.h"
#include "daemon/runs/labels.h"
#include "daemon/runs/timed.h"
#include "lib/base/fields.h"

/* The most that a slow disk delays a program's start. */
#define STORE_TIMEOUT_NS (100 * MILLISECOND)

static bool read_token(const json_t *message, struct random_id *token, struct error *error)
{
    const char *text = "";
    if (!field_read_text(message, "token", &text, error))
        return false;
    return hex_read(text, '\0', token->bytes, sizeof token->bytes) ||
           error_set(error, ERROR_USAGE, "\"token\" must be 32 random hex digits");
}

static bool read_labels(const json_t *message, struct buffer *labels, struct error *error)
{
    const json_t *list = json_object_get(message, "labels");
    bool is_good = json_is_array(list) || !field_is_given(message, "labels");
    for (size_t i = 0; is_good && i < json_array_size(list); i++) {
        const char *label = json_string_value(json_array_get(list, i));
        is_good = label;
        if (label && !labels_add(labels, label, strlen(label), error))
            return false;
    }
    return is_good ||
           error_set(error, ERROR_USAGE, "\"labels\" must be a list like [\"KEY=VALUE\"]");
}

static bool reply(struct request *request, struct error *error)
{
    const int64_t *id = request->state;
    return request_reply(request,
                         json_pack("{sI sb si}", "id", (json_int_t)*id, "can_time", true, "tick_hz",
                                   kernel_tick_hz()),
                         error);
}

bool command_begin(struct request *request, struct error *error)
{
    struct runs *runs = request->runs;
    struct random_id token;
    const char *name = "";
    AUTO_BUFFER struct buffer labels = {0}, timing = {0};
    if (!read_token(request->message, &token, error) ||
        !field_read_text(request->message, "name", &name, error) ||
        !read_labels(request->message, &labels, error) ||
        !timed_read_rules(request->message, "time", true, &timing, error))
        return false;
    if (strlen(name) > MAX_NAME_SIZE)
        return error_set(error, ERROR_LIMIT,
                         "the name '%.40s...' is too long: the most is %d bytes", name,
                         MAX_NAME_SIZE);

    struct run *run = run_with_token(runs, &token);
    if (!settings_serve_user(runs->settings, request->caller.uid) ||
        (run && run->row.owner != request->caller.uid))
        return error_set(error, ERROR_DENIED, "you may not begin this run");
    if (!run)
        run = run_begin(runs, request->caller.uid, &token, name, error);
    if (!run)
        return false;
    int64_t *id = request_state(request, sizeof *id, NULL);
    if (!id || (!run->row.joined && !run_set_labels(run, &labels)))
        return error_no_memory(error);
    if (timing.size && !run->row.joined && !timed_change(run, 0, timing.data, error))
        return false;
    *id = run->row.id;
    run_changed(run);
    /* If this daemon is killed, the next must know the run's id, and its owner: by then the program
     * may be another user's. */
    return request_wait_for_store(request, false, reply) &&
           request_wait(request, STORE_TIMEOUT_NS, reply);
}
