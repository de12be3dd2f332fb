/* Finds what a name, NAME~N, pid or @ID stands for, and says what there is when it is nothing. */
#include "daemon/control/target.h"

#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/base/timestamp.h"

enum { MAX_SUGGESTIONS = 12, MAX_DIGITS = 18 };

struct search {
    const struct request *request;
    struct target *target;
    struct error *error;
};

/* The next older run that the caller can see, or the newest if `run` is NULL. */
static struct run *older(const struct search *search, struct run *run)
{
    struct run_list *all = &search->request->runs->all;
    run = run ? TAILQ_PREV(run, run_list, link) : TAILQ_LAST(all, run_list);
    while (run && !(run->row.joined && caller_may_read(&search->request->caller, run->row.owner)))
        run = TAILQ_PREV(run, run_list, link);
    return run;
}

static bool choose(const struct search *search, const struct run *run)
{
    return ARRAY_PUSH(&search->target->runs, run->row.id) || error_no_memory(search->error);
}

/* -1 unless the text is all digits. */
static int64_t number_in(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits && digits <= MAX_DIGITS && !text[digits] ? strtoll(text, NULL, 10) : -1;
}

static bool refuse_unknown(const struct search *search, const char *text)
{
    AUTO_BUFFER struct buffer known = {0};
    CLEANUP(pool_free) struct pool names = {0};
    for (struct run *run = NULL;
         names.entries.count <= MAX_SUGGESTIONS && (run = older(search, run));) {
        size_t count = names.entries.count;
        if (pool_intern(&names, run->row.name, strlen(run->row.name)) == count)
            buffer_printf(&known, "%s%.100s", count ? ", " : "",
                          count < MAX_SUGGESTIONS ? run->row.name : "...");
    }
    if (!known.size)
        return error_set(search->error, ERROR_NOT_FOUND,
                         "there is no '%.300s', nor any other run. Start one with `gprofctl run -- "
                         "PROGRAM`",
                         text);
    return error_set(search->error, ERROR_NOT_FOUND,
                     "there is no run or process '%.300s'. Known names: %s", text,
                     buffer_text(&known));
}

static bool find_default(const struct search *search)
{
    AUTO_BUFFER struct buffer live = {0};
    struct run *chosen = older(search, NULL);
    size_t count = 0;
    for (struct run *run = chosen; run; run = older(search, run)) {
        if (!run_is_live(run))
            continue;
        chosen = run;
        if (count++ < MAX_SUGGESTIONS)
            buffer_printf(&live, "%s%.100s (@%lld)", live.size ? ", " : "", run->row.name,
                          (long long)run->row.id);
    }
    if (!chosen)
        return error_set(search->error, ERROR_NOT_FOUND,
                         "there are no runs yet. Start one with `gprofctl run -- PROGRAM`");
    if (count > 1)
        return error_set(search->error, ERROR_AMBIGUOUS, "%zu runs are live, so name one: %s%s",
                         count, buffer_text(&live), count > MAX_SUGGESTIONS ? ", ..." : "");
    return choose(search, chosen);
}

static bool find_by_id(const struct search *search, const char *text, int64_t id)
{
    const struct run *run = run_with_id(search->request->runs, id);
    if (!run || !caller_may_read(&search->request->caller, run->row.owner))
        return refuse_unknown(search, text);
    if (!run->row.joined)
        return error_set(search->error, ERROR_NO_DATA,
                         "no agent joined run %s (%s), so it has no profile. `gprofctl doctor "
                         "PROGRAM` says why",
                         text, run->row.name);
    return choose(search, run);
}

/* Pids repeat, so a live process comes first, and then the latest. */
static struct run *run_with_pid(const struct search *search, int64_t pid)
{
    struct run *latest = NULL;
    for (struct run *run = NULL; pid > 0 && (run = older(search, run));) {
        const struct stream *stream;
        TAILQ_FOREACH (stream, &run->streams, link) {
            if (stream->row.pid == pid && !stream->row.ended)
                return run;
            if (stream->row.pid == pid && !latest)
                latest = run;
        }
    }
    return latest;
}

static bool find_by_name(const struct search *search, const char *name, bool every_run)
{
    struct run *latest = NULL;
    for (struct run *run = NULL; (run = older(search, run));) {
        if (strcmp(run->row.name, name) != 0)
            continue;
        latest = latest ? latest : run;
        if ((every_run || run_is_live(run)) && !choose(search, run))
            return false;
    }
    return !latest || search->target->runs.count || choose(search, latest);
}

static bool find_earlier(const struct search *search, const char *text)
{
    const char *tilde = strrchr(text, '~');
    int64_t steps = tilde ? number_in(tilde + 1) : -1, count = 0;
    int length = tilde ? (int)(tilde - text) : 0;
    for (struct run *run = NULL; steps >= 0 && (run = older(search, run));)
        if (!strncmp(run->row.name, text, (size_t)length) && !run->row.name[length] &&
            count++ == steps)
            return choose(search, run);
    if (!count)
        return refuse_unknown(search, text);
    return error_set(search->error, ERROR_NOT_FOUND,
                     "there is no '%s': %.*s has %lld run%s, so the oldest is %.*s~%lld", text,
                     length, text, (long long)count, count == 1 ? "" : "s", length, text,
                     (long long)count - 1);
}

static bool find_by_text(const struct search *search, const char *text, bool is_literal,
                         bool every_run)
{
    if (!is_literal && text[0] == '@' && number_in(text + 1) >= 0)
        return find_by_id(search, text, number_in(text + 1));
    const struct run *run = is_literal ? NULL : run_with_pid(search, number_in(text));
    if (run) {
        search->target->pid = (uint32_t)number_in(text);
        return choose(search, run);
    }
    if (!find_by_name(search, text, every_run))
        return false;
    return search->target->runs.count || (is_literal ? refuse_unknown : find_earlier)(search, text);
}

bool target_find(struct target *target, const struct request *request, const json_t *message,
                 bool every_run, struct error *error)
{
    struct search search = {request, target, error};
    const char *text = NULL;
    bool is_literal = false;
    const json_t *given = json_object_get(message, "target");
    struct short_text digits;
    if (json_is_integer(given)) {
        snprintf(digits.text, sizeof digits.text, "%lld", (long long)json_integer_value(given));
        text = digits.text;
    }
    if ((!text && !field_read_text(message, "target", &text, error)) ||
        !field_read_flag(message, "literal", &is_literal, error))
        return false;
    return text ? find_by_text(&search, text, is_literal, every_run) : find_default(&search);
}

bool target_check_changeable(const struct target *target, const struct request *request,
                             struct error *error)
{
    ARRAY_EACH (id, &target->runs) {
        const struct run *run = run_with_id(request->runs, *id);
        if (!request->caller.changes_all && run->row.owner != request->caller.uid)
            return error_set(error, ERROR_DENIED,
                             "run @%lld (%s) belongs to user %u, so you may only read it",
                             (long long)*id, run->row.name, (unsigned)run->row.owner);
    }
    return true;
}

bool target_check_live(const struct target *target, const struct runs *runs, const char *purpose,
                       struct error *error)
{
    const struct run *run = run_with_id(runs, target->runs.items[0]);
    const struct stream *stream;
    TAILQ_FOREACH (stream, &run->streams, link)
        if (target_includes(target, stream))
            return true;
    if (target->pid)
        return error_set(error, ERROR_NO_DATA,
                         "process %u has ended or was detached, so there is nothing to %s",
                         target->pid, purpose);
    return error_set(error, ERROR_NO_DATA, "%s (@%lld) ended at %s, so there is nothing to %s",
                     run->row.name, (long long)run->row.id,
                     time_format_zoned(run->row.seen_ns).text, purpose);
}

bool target_order_run(const struct target *target, struct run *run, struct order *order,
                      struct operation operation, uint32_t generation)
{
    struct stream *stream;
    TAILQ_FOREACH (stream, &run->streams, link)
        if (target_includes(target, stream) && !order_add(order, stream, operation, generation))
            return false;
    return true;
}

bool target_flush(const struct target *target, struct request *request, struct error *error)
{
    ARRAY_EACH (id, &target->runs) {
        struct run *run = run_with_id(request->runs, *id);
        struct operation flush = {.code = WIRE_OP_FLUSH};
        if (run && !target_order_run(target, run, &request->order, flush, 0))
            return error_no_memory(error);
    }
    return true;
}

void target_free(struct target *target)
{
    ARRAY_FREE(&target->runs);
}
