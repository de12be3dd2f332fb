/* Makes a timing plan for one process, and turns its answer into a verdict. */
#include "daemon/agents/timing_order.h"

#include <errno.h>

#include "common/code/obstacle.h"
#include "daemon/ingest/timed_calls.h"
#include "daemon/modules/timing_plan.h"
#include "lib/analysis/json_values.h"
#include "lib/base/fields.h"

enum { MOST_NAMED_REFUSALS = 4 };

struct timing_order {
    struct job job;
    struct workers *workers;
    struct module_store *store;
    char *rules, *asked;
    struct timing_plan plan;
    bool is_working;
    timing_planned *planned; /* NULL once it is to be freed */
    void *context;
};

void timing_order_free(struct timing_order *order)
{
    if (order)
        order->planned = NULL;
    if (!order || (order->is_working && !workers_withdraw(order->workers, &order->job)))
        return;
    timing_plan_free(&order->plan);
    free(order->rules);
    free(order->asked);
    free(order);
}

static void make_plan(void *context)
{
    struct timing_order *order = context;
    timing_plan_make(&order->plan, order->store, order->rules, order->asked);
}

static void deliver(void *context)
{
    struct timing_order *order = context;
    AUTO_BUFFER struct buffer addresses = {0};
    order->is_working = false;
    if (!order->planned) {
        timing_order_free(order);
        return;
    }
    ARRAY_EACH (function, &order->plan.functions)
        if (is_to_be_timed(function))
            buffer_append(&addresses, &function->key, sizeof function->key);
    int error = order->plan.has_too_many ? E2BIG : 0;
    order->planned(order->context, order->plan.failed || addresses.failed ? ENOMEM : error,
                   (struct bytes){addresses.data, addresses.size});
}

struct timing_order *timing_order_start(const struct agent *agent, const char *rules,
                                        const char *asked, timing_planned *planned, void *context)
{
    struct timing_order *order = malloc(sizeof *order);
    if (!order)
        return NULL;
    *order = (struct timing_order){
        .job = {.work = make_plan, .done = deliver, .context = order, .user = agent->user->uid},
        .workers = agent->agents->workers,
        .store = agent->agents->modules,
        .rules = strdup(rules),
        .asked = strdup(asked),
        .planned = planned,
        .context = context};
    struct timing_plan *plan = &order->plan;
    ARRAY_EACH (module, &agent->modules.modules) {
        struct plan_module planned_module = {module->key, module->file,
                                             plan_text_add(plan, module->path),
                                             module->flags & WIRE_MODULE_EXECUTABLE};
        plan->failed |=
            module_has_choosable_functions(module) && !ARRAY_PUSH(&plan->modules, planned_module);
    }
    if (!order->rules || !order->asked || plan->failed) {
        timing_order_free(order);
        return NULL;
    }
    order->is_working = true;
    workers_submit(order->workers, &order->job);
    return order;
}

/* Takes `value`. Running out of memory costs only an entry. */
static void add_function(json_t *list, const struct timing_plan *plan,
                         const struct planned_function *function, const char *key, json_t *value)
{
    const char *name = plan_text(plan, function->name), *path = plan_text(plan, function->path);
    AUTO_BUFFER struct buffer identity = {0};
    text_add_json(&identity, name);
    text_add_json(&identity, path);
    json_object_set_new(list, buffer_text(&identity),
                        json_pack("{so so so}", "name", text_to_json(name), "module",
                                  text_to_json(path), key, value));
}

/* A glob that matches in any process has matched. */
static void add_globs(json_t *globs, const struct timing_plan *plan)
{
    ARRAY_EACH (asked, &plan->asked) {
        const char *glob = plan_text(plan, asked->glob);
        if (asked->has_match || !json_object_get(globs, glob))
            json_object_set_new(globs, glob,
                                asked->has_match ? json_null()
                                                 : text_to_json(plan_text(plan, asked->advice)));
    }
}

void timing_order_conclude(struct timing_order *order, struct stream *stream,
                           struct reader refusals, json_t **verdict)
{
    struct timing_plan *plan = &order->plan;
    for (const struct wire_refusal *refusal; (refusal = reader_take(&refusals, sizeof *refusal));) {
        struct planned_function *function = TABLE_FIND(&plan->functions, &refusal->address);
        if (function)
            function->refusal = obstacle_text(refusal->obstacle);
    }
    if (!*verdict)
        *verdict = json_pack("{s{} s{} s{}}", "timed", "refused", "globs");
    add_globs(json_object_get(*verdict, "globs"), plan);
    ARRAY_EACH (function, &plan->functions) {
        if (is_to_be_timed(function)) {
            timed_calls_name(stream->run, &stream->agent->modules, function->key,
                             plan_text(plan, function->name));
            add_function(json_object_get(*verdict, "timed"), plan, function, "is_asked",
                         json_boolean(function->is_asked));
        } else if (function->is_on && function->is_asked) {
            add_function(json_object_get(*verdict, "refused"), plan, function, "reason",
                         json_string(function->refusal));
        }
    }
}

void timing_verdict_add_refusals(struct buffer *out, const json_t *verdict)
{
    json_t *refused = json_object_get(verdict, "refused"), *function;
    const char *key;
    size_t named = 0;
    json_object_foreach(refused, key, function)
    {
        if (named++ < MOST_NAMED_REFUSALS)
            buffer_printf(out, "%s%.100s cannot be timed, since %s", named > 1 ? ". " : "",
                          field_text(function, "name"), field_text(function, "reason"));
    }
    if (named > MOST_NAMED_REFUSALS)
        buffer_printf(out, ". Nor can %zu more, which `gprofctl time on --json` lists",
                      named - MOST_NAMED_REFUSALS);
}

bool timing_verdict_check(const json_t *verdict, struct error *error)
{
    json_t *globs = json_object_get(verdict, "globs"), *timed = json_object_get(verdict, "timed");
    json_t *entry;
    const char *key;
    json_object_foreach(globs, key, entry)
    {
        if (json_is_string(entry))
            return error_set(error, ERROR_NOT_FOUND, "%s", json_string_value(entry));
    }
    json_object_foreach(timed, key, entry)
    {
        if (field_is_true(entry, "is_asked"))
            return true;
    }
    AUTO_BUFFER struct buffer refusals = {0};
    timing_verdict_add_refusals(&refusals, verdict);
    return !refusals.size || error_set(error, ERROR_DENIED, "%s", buffer_text(&refusals));
}

bool timing_explain_failure(int number, uint32_t pid, struct error *error)
{
    if (number == E2BIG)
        return error_set(error, ERROR_LIMIT,
                         "that is over %d functions, which is the most that can be timed at once. "
                         "Narrow --functions",
                         WIRE_MAX_TIMED);
    if (number == EACCES || number == EPERM)
        return error_set(error, ERROR_DENIED,
                         "process %u cannot time calls, since " WRITING_FORBIDDEN_TEXT
                         ". Nothing was changed",
                         pid);
    if (number == ENOSYS)
        return error_set(error, ERROR_FAILED,
                         "the agent in process %u is too old to time calls. Restart the program "
                         "with this release's",
                         pid);
    if (number == ENOTSUP)
        return error_set(error, ERROR_FAILED,
                         "process %u cannot time calls: that needs x86-64, and a kernel that "
                         "allows membarrier",
                         pid);
    return error_set(error, ERROR_FAILED, "process %u could not switch timing: %s", pid,
                     strerror(number));
}

void timing_remember_problem(struct stream *stream, const json_t *verdict, int number)
{
    struct run *run = stream->run;
    struct error error;
    AUTO_BUFFER struct buffer problem = {0};
    if (number ? timing_explain_failure(number, stream->row.pid, &error)
               : timing_verdict_check(verdict, &error))
        timing_verdict_add_refusals(&problem, verdict);
    else
        buffer_add(&problem, error.message);
    bool is_timing = json_object_size(json_object_get(verdict, "timed"));
    bool is_judged = json_object_size(json_object_get(verdict, "globs"));
    if (problem.size || is_judged || (is_timing && !run->has_timed)) {
        free(run->timing_problem);
        run->timing_problem = problem.size ? strdup(problem.data) : NULL;
    }
    run->has_timed |= is_timing;
}
