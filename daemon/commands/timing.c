/* time: switches the timing of calls. Reports that time share its checks. */
#include "daemon/commands/timing.h"

#include "daemon/agents/timing_order.h"
#include "daemon/commands/change.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/lease.h"
#include "daemon/runs/timed.h"
#include "lib/analysis/json_values.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/names/timing_rules.h"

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
    struct buffer rules;
    struct lease trial;
    json_t *runs;
    json_t *answer;
};

static void free_switching(struct request *request)
{
    struct switching *switching = request->state;
    lease_release(&switching->trial, request->runs, NULL);
    buffer_free(&switching->rules);
    json_decref(switching->runs);
    target_free(&switching->target);
    json_decref(switching->answer);
}

static bool reply(struct request *request, struct error *error)
{
    struct switching *switching = request->state;
    return change_reply(request, TAKE(switching->answer), error);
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
    change_note_unfinished(request, WIRE_OP_TIME, 1);
    switching->answer = json_answer_with(switching->answer, "runs", TAKE(switching->runs), error);
    switching->answer =
        json_answer_with(switching->answer, "processes", json_count(result->done), error);
    return add_list(request, "functions", "timed", error) &&
           request_wait_for_store(request, false, reply);
}

static bool make_lasting(struct request *request, struct error *error)
{
    struct switching *switching = request->state;
    switching->runs = json_array();
    request_wait_for_order(request, conclude);
    ARRAY_EACH (id, &switching->target.runs) {
        struct run *run = run_with_id(request->runs, *id);
        if (!run)
            continue;
        if (!timed_change(run, switching->target.pid, buffer_text(&switching->rules), error))
            return false;
        free(TAKE(run->timing_problem));
        change_list_run(&switching->runs, run);
        /* Its order carries the new rules, whether or not there was a trial. */
        lease_release_run(&switching->trial, run, &request->order);
    }
    lease_drop(&switching->trial, request->runs);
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
    struct buffer *rules = &switching->rules;
    switching->trial.code = WIRE_OP_TIME;
    bool on = false;
    if (!change_read_switch(request->message, &on, error) ||
        !timed_read_rules(request->message, "functions", on, rules, error))
        return false;
    if ((on && !rules->size && !timing_rules_add(rules, true, "", "*", error)) ||
        !target_find(target, request, request->message, false, error) ||
        !target_check_changeable(target, request, error) ||
        !target_check_live(target, request->runs, "time", error))
        return false;
    if (!on)
        return make_lasting(request, error);
    /* It is tried first, so that a mistaken glob is not kept. */
    return request_wait_for_order(request, end_trial) &&
           lease_take(&switching->trial, request, target,
                      (struct operation){WIRE_OP_TIME, 1, buffer_text(rules)}, error);
}
