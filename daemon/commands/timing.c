/* time: switches the timing of calls. It also lends timing to reports. */
#include "daemon/commands/timing.h"

#include "daemon/agents/timing_order.h"
#include "daemon/commands/commands.h"
#include "daemon/runs/timed.h"
#include "lib/analysis/json_values.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/symbols/names/timing_rules.h"

bool timing_lease_take(struct timing_lease *lease, struct request *request,
                       const struct target *target, struct error *error)
{
    ARRAY_EACH (id, &target->runs) {
        struct run *run = run_with_id(request->runs, *id);
        if (!run)
            continue;
        struct run_lease taken = {.holder = lease, .pid = target->pid};
        taken.functions = buffer_text(&lease->rules);
        if (!ARRAY_PUSH(&lease->runs, *id) || !ARRAY_PUSH(&run->timing_leases, taken))
            return error_no_memory(error);
        /* What is stored lacks the lease, so if this daemon dies the next one ends it. */
        timed_renew(run);
        outbox_commit_within(request->runs->outbox, 0);
        if (!target_order_run(target, run, &request->order,
                              (struct operation){WIRE_OP_TIME, 1, taken.functions}, 0))
            return error_no_memory(error);
    }
    return true;
}

void timing_lease_release(struct timing_lease *lease, struct runs *runs, struct order *order)
{
    ARRAY_EACH (id, &lease->runs) {
        struct run *run = run_with_id(runs, *id);
        if (!run)
            continue;
        size_t kept = 0;
        ARRAY_EACH (held, &run->timing_leases)
            if (held->holder != lease)
                run->timing_leases.items[kept++] = *held;
        run->timing_leases.count = kept;
        target_order_run(&(struct target){0}, run, order, (struct operation){.code = WIRE_OP_TIME},
                         timed_renew(run));
    }
    ARRAY_FREE(&lease->runs);
    buffer_free(&lease->rules);
}

bool timing_check(struct request *request, struct error *error)
{
    const struct order_result *result = &request->order.result;
    if (result->failed && !result->done)
        return timing_explain_failure(result->error, result->failed_pid, error);
    if (!timing_verdict_check(result->timing_verdict, error))
        return false;
    struct error failure;
    if (result->failed && !timing_explain_failure(result->error, result->failed_pid, &failure))
        request_note(request, "Not every process is timed: %s.", failure.message);
    AUTO_BUFFER struct buffer refusals = {0};
    timing_verdict_add_refusals(&refusals, result->timing_verdict);
    if (refusals.size)
        request_note(request, "%s.", buffer_text(&refusals));
    return true;
}

void timing_add_notes(struct request *request, const struct target *target)
{
    ARRAY_EACH (id, &target->runs) {
        const struct run *run = run_with_id(request->runs, *id);
        if (run && run->timing_problem)
            request_note(request, "--time: %s.", run->timing_problem);
    }
}

struct switching {
    struct target target;
    struct timing_lease lease;
    json_t *answer;
};

static void free_switching(struct request *request)
{
    struct switching *switching = request->state;
    timing_lease_release(&switching->lease, request->runs, NULL);
    target_free(&switching->target);
    json_decref(switching->answer);
}

static bool reply(struct request *request, struct error *error)
{
    struct switching *switching = request->state;
    return request_reply(request, TAKE(switching->answer), error);
}

static bool add_list(struct request *request, const char *name, const char *part,
                     struct error *error)
{
    struct switching *switching = request->state;
    json_t *entries = json_object_get(request->order.result.timing_verdict, part);
    json_t *list = json_array(), *entry;
    const char *key;
    json_object_foreach(entries, key, entry)
    {
        json_object_del(entry, "is_asked");
        json_list_add(&list, json_incref(entry));
    }
    switching->answer = json_answer_with(switching->answer, name, list, error);
    return switching->answer;
}

static bool conclude(struct request *request, struct error *error)
{
    struct switching *switching = request->state;
    const struct order_result *result = &request->order.result;
    if (result->failed && !result->done)
        return timing_explain_failure(result->error, result->failed_pid, error);
    if (result->silent)
        request_note(request,
                     "Process %u%s did not answer, and may be stopped. The change takes effect "
                     "when it continues.",
                     result->silent_pid, result->silent > 1 ? " and others" : "");
    switching->answer =
        json_answer_with(switching->answer, "processes", json_count(result->done), error);
    return add_list(request, "functions", "timed", error) &&
           request_wait_for_store(request, false, reply);
}

/* Releasing the lease is what tells the processes. */
static bool make_lasting(struct request *request, struct error *error)
{
    struct switching *switching = request->state;
    struct timing_lease *lease = &switching->lease;
    lease->runs.count = 0;
    ARRAY_EACH (id, &switching->target.runs)
        if (!ARRAY_PUSH(&lease->runs, *id))
            return error_no_memory(error);
    ARRAY_EACH (id, &lease->runs) {
        struct run *run = run_with_id(request->runs, *id);
        if (!run)
            continue;
        if (!timed_change(run, switching->target.pid, buffer_text(&lease->rules), error))
            return false;
        free(TAKE(run->timing_problem));
        json_array_append_new(json_object_get(switching->answer, "runs"),
                              json_pack("{sI ss}", "id", (json_int_t)*id, "name", run->row.name));
    }
    request_wait_for_order(request, conclude);
    timing_lease_release(lease, request->runs, &request->order);
    return true;
}

static bool end_trial(struct request *request, struct error *error)
{
    return timing_check(request, error) && add_list(request, "refused", "refused", error) &&
           make_lasting(request, error);
}

bool command_time(struct request *request, struct error *error)
{
    struct switching *switching = request_state(request, sizeof *switching, free_switching);
    if (!switching || !(switching->answer = json_pack("{s[] s[]}", "runs", "refused")))
        return error_no_memory(error);
    struct target *target = &switching->target;
    struct buffer *rules = &switching->lease.rules;
    bool on = false;
    if (!field_read_flag(request->message, "on", &on, error) ||
        !timed_read_rules(request->message, "functions", on, rules, error))
        return false;
    if (!field_is_given(request->message, "on"))
        return error_set(error, ERROR_USAGE, "\"on\" must be true or false");
    if ((on && !rules->size && !timing_rules_add(rules, true, "", "*", error)) ||
        !target_find(target, request, request->message, false, error) ||
        !target_check_changeable(target, request, error) ||
        !target_check_live(target, request->runs, "time", error))
        return false;
    if (!on)
        return make_lasting(request, error);
    /* It is tried first, so that a mistaken glob is not kept. */
    return request_wait_for_order(request, end_trial) &&
           timing_lease_take(&switching->lease, request, target, error);
}
