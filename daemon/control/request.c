/* Takes a request from step to step, and hands back its answer. */
#include "daemon/control/request.h"

#include <stdarg.h>
#include <stdio.h>

#include "daemon/control/pending.h"
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"
#include "lib/base/cleanup.h"

#define JOINING_NS SECOND
#define JOINING_CHECK_NS (5 * MILLISECOND)

static void free_request(struct request *request)
{
    timer_stop(&request->timer);
    order_cancel(&request->order);
    archive_stop_waiting(request->archive, &request->waiter);
    if (request->free_state)
        request->free_state(request);
    free(request->state);
    LIST_REMOVE(request, link);
    cleanup_close(&request->file);
    json_decref(request->message);
    buffer_free(&request->body);
    buffer_free(&request->notes);
    free(request);
}

static void finish(struct request *request, bool succeeded)
{
    request_done *done = request->done;
    void *context = request->context;
    struct error error = request->error;
    if (succeeded && (request->body.failed || request->notes.failed))
        succeeded = error_no_memory(&error);
    AUTO_BUFFER struct buffer body = {0};
    if (succeeded) {
        body = request->body;
        request->body = (struct buffer){0};
    }
    free_request(request);
    if (done)
        done(context, succeeded ? NULL : &error, &body);
}

static void take_step(void *context)
{
    struct request *request = context;
    request_step *step = TAKE(request->next);
    bool succeeded = step(request, &request->error);
    if (!succeeded || !request->next)
        finish(request, succeeded);
}

/* A program is under way before its agent has connected. A static one's never does. */
static bool agent_is_expected(const struct request *request)
{
    int64_t now_ns = realtime_ns();
    const struct run *run;
    TAILQ_FOREACH_REVERSE (run, &request->runs->all, run_list, link) {
        bool is_recent =
            window_holds((struct window){now_ns - JOINING_NS, now_ns}, run->row.seen_ns);
        if (!run->row.joined && is_recent && caller_may_read(&request->caller, run->row.owner))
            return true;
    }
    return false;
}

static const struct error *reason_to_refuse(const struct request *request)
{
    const struct archive *archive = request->archive;
    if (archive->loop->failure.code[0])
        return &archive->loop->failure;
    return request->is_about_runs && archive->problem.code[0] ? &archive->problem : NULL;
}

/* Whatever was sent before the question is read before the answer. */
static void take_first_step(void *context)
{
    struct request *request = context;
    watch_catch_up(request->archive->directories);
    const struct error *refusal = reason_to_refuse(request);
    if (refusal) {
        request->error = *refusal;
        finish(request, false);
        return;
    }
    agents_catch_up(request->requests->agents);
    spool_take(request->requests->spool);
    if (request->is_about_runs && monotonic_ns() - request->asked_ns < JOINING_NS &&
        agent_is_expected(request)) {
        timer_start(&request->timer, JOINING_CHECK_NS);
        return;
    }
    streams_review(request->runs);
    request->timer.expired = take_step;
    take_step(request);
}

static struct request *start(struct requests *requests, const struct caller *caller,
                             json_t *message, const struct command *command)
{
    struct request *request = malloc(sizeof *request);
    if (!request)
        return NULL;
    *request = (struct request){.requests = requests,
                                .runs = requests->archive->runs,
                                .archive = requests->archive,
                                .caller = *caller,
                                .message = json_incref(message),
                                .file = -1,
                                .only_reads = command->traits & ONLY_READS,
                                .is_about_runs = command->traits & ABOUT_RUNS,
                                .asked_ns = monotonic_ns(),
                                .exact_from_ns = FOREVER,
                                .next = command->first_step,
                                .waiter = {.done = take_step, .context = request}};
    LIST_INSERT_HEAD(&requests->all, request, link);
    timer_init(&request->timer, request->archive->loop->base, take_first_step, request);
    timer_start(&request->timer, 0);
    return request;
}

struct request *request_start(struct requests *requests, const struct caller *caller,
                              json_t *message, request_done *done, void *context)
{
    const char *name = json_string_value(json_object_get(message, "command"));
    struct request *request = start(requests, caller, message, requests->find_command(name));
    if (request) {
        request->done = done;
        request->context = context;
    }
    return request;
}

struct request *request_start_profile(struct requests *requests, const struct caller *caller,
                                      json_t *message, unsigned detail, request_writer *writer,
                                      request_done *done, void *context)
{
    struct request *request = start(requests, caller, message, requests->find_command("profile"));
    if (request) {
        request->writer = writer;
        request->detail = detail;
        request->done = done;
        request->context = context;
    }
    return request;
}

void request_cancel(struct request *request)
{
    request->done = NULL;
    if (!request->workers || workers_withdraw(request->workers, &request->job))
        free_request(request);
}

void requests_fail_begun(struct requests *requests, const struct error *error)
{
    /* Answering one may start another, which goes at the head, and ends none but itself. */
    for (struct request *request = LIST_FIRST(&requests->all), *next; request; request = next) {
        next = LIST_NEXT(request, link);
        request_done *done = request->done;
        void *context = request->context;
        if (done && request->timer.expired == take_step) {
            request_cancel(request);
            done(context, error, &(struct buffer){0});
        }
    }
}

void requests_end_wait_for_exit(struct requests *requests)
{
    for (struct request *request = LIST_FIRST(&requests->all), *next; request; request = next) {
        next = LIST_NEXT(request, link);
        if (request->waits_for_exit)
            take_step(request);
    }
}

void *request_state(struct request *request, size_t size, void (*free_state)(struct request *))
{
    request->state = calloc(1, size);
    request->free_state = request->state ? free_state : NULL;
    return request->state;
}

bool request_wait(struct request *request, int64_t delay_ns, request_step *next)
{
    request->next = next;
    timer_start(&request->timer, delay_ns);
    return true;
}

bool request_wait_for_store(struct request *request, bool with_upkeep, request_step *next)
{
    request->next = next;
    archive_wait(request->archive, &request->waiter, with_upkeep);
    return true;
}

bool request_wait_for_exit(struct request *request, request_step *next)
{
    request->next = next;
    request->waits_for_exit = true;
    return true;
}

bool request_wait_for_order(struct request *request, request_step *next)
{
    request->next = next;
    order_begin(&request->order, request->requests->agents, take_step, request);
    return true;
}

static void do_work(void *context)
{
    struct request *request = context;
    request->has_worked = request->next(request, &request->error);
}

static void end_work(void *context)
{
    struct request *request = context;
    if (!request->has_worked && store_seems_damaged(request->archive->store))
        archive_found_damage(request->archive);
    finish(request, request->has_worked);
}

bool request_work(struct request *request, struct workers *workers, request_step *work)
{
    request->next = work;
    request->workers = workers;
    request->job = (struct job){
        .work = do_work, .done = end_work, .context = request, .user = request->caller.uid};
    workers_submit(workers, &request->job);
    return true;
}

void request_note(struct request *request, const char *format, ...)
{
    char text[sizeof request->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buffer_append(&request->notes, text, strlen(text) + 1);
}

static int append_json(const char *bytes, size_t size, void *context)
{
    buffer_append(context, bytes, size);
    return 0;
}

bool request_reply(struct request *request, json_t *answer, struct error *error)
{
    if (!json_object_get(answer, "notes")) {
        json_t *notes = json_array();
        for (struct reader in = reader_of(request->notes.data, request->notes.size); in.left;)
            json_list_add(&notes, text_to_json(reader_text(&in)));
        answer = json_answer_with(answer, "notes", notes, error);
    }
    bool is_written = answer && json_dump_callback(answer, append_json, &request->body,
                                                   JSON_COMPACT | ANSWER_PRECISION) == 0;
    json_decref(answer);
    return is_written || error_no_memory(error);
}

int64_t requests_exact_from_ns(void *context)
{
    const struct requests *requests = context;
    int64_t from_ns = FOREVER;
    const struct request *request;
    LIST_FOREACH (request, &requests->all, link)
        from_ns = earlier(from_ns, request->exact_from_ns);
    return from_ns;
}
