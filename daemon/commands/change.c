/* pause, resume, detach, set, count, reset and forget: the requests that change a run.
 * Each answers only once its processes have acted and the change is stored. */
#include "daemon/commands/change.h"

#include "common/code/obstacle.h"
#include "common/kernel_frames.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/counting.h"
#include "daemon/commands/lease.h"
#include "daemon/query/gather.h"
#include "daemon/runs/counted.h"
#include "daemon/runs/recording.h"
#include "lib/analysis/json_values.h"
#include "lib/base/fields.h"

struct change {
    struct target target;
    struct operation operations[SETTING_LIMIT];
    size_t operation_count;
    json_t *runs;
    size_t processes;
    struct lease trial;
};

bool change_read_switch(const json_t *message, bool *on, struct error *error)
{
    return field_is_given(message, "on")
               ? field_read_flag(message, "on", on, error)
               : error_set(error, ERROR_USAGE, "\"on\" must be true or false");
}

void change_list_run(json_t **runs, const struct run *run)
{
    json_list_add(runs, json_pack("{sI ss}", "id", (json_int_t)run->row.id, "name", run->row.name));
}

static const char *describe_leftover(uint32_t leftover)
{
    switch (leftover) {
    case WIRE_LEFTOVER_THREAD:
        return "one of its threads may be stopped at one";
    case WIRE_LEFTOVER_SEARCH:
        return "its memory has not all been searched for tasks that were interrupted at one";
    case WIRE_LEFTOVER_FOUND:
        return "it holds the address of one, as it would for a task that was interrupted there";
    default:
        return "its memory cannot be searched for tasks that were interrupted at one";
    }
}

void change_note_unfinished(struct request *request, enum wire_operation code,
                            size_t operation_count)
{
    const struct order_result *result = &request->order.result;
    if (result->silent)
        request_note(request,
                     "Process %u%s did not answer, and may be stopped%s. The change takes effect "
                     "when it continues.",
                     result->silent_pid, result->silent > operation_count ? " and others" : "",
                     code == WIRE_OP_DETACH ? ", or still restoring its code" : "");
    if (result->leftover)
        request_note(request, "Process %u keeps some harmless jumps in its code, since %s.%s",
                     result->leftover_pid, describe_leftover(result->leftover),
                     code == WIRE_OP_DETACH ? "" : " The agent removes them once that is safe.");
}

bool change_reply(struct request *request, json_t *answer, struct error *error)
{
    const char *failure = request->runs->outbox->failure;
    if (*failure)
        request_note(request,
                     "This cannot be stored for now (%s), so a restart of the daemon may undo it.",
                     failure);
    return request_reply(request, answer, error);
}

static void free_change(struct request *request)
{
    struct change *change = request->state;
    lease_release(&change->trial, request->runs, NULL);
    target_free(&change->target);
    json_decref(change->runs);
}

static struct change *begin_change(struct request *request, bool every_run, struct error *error)
{
    struct change *change = request_state(request, sizeof *change, free_change);
    if (!change) {
        (void)error_no_memory(error);
        return NULL;
    }
    if (!target_find(&change->target, request, request->message, every_run, error) ||
        !target_check_changeable(&change->target, request, error))
        return NULL;
    change->runs = json_array();
    ARRAY_EACH (id, &change->target.runs)
        change_list_run(&change->runs, run_with_id(request->runs, *id));
    return change;
}

static bool reply(struct request *request, struct error *error)
{
    const struct change *change = request->state;
    json_t *answer =
        json_pack("{sO so}", "runs", change->runs, "processes", json_count(change->processes));
    if (change->operations[0].code == WIRE_OP_COUNT)
        answer = counting_describe(answer, &request->order.result, error);
    return change_reply(request, answer, error);
}

static bool choose_functions(const struct target *target, struct run *run, const char *functions)
{
    struct stream *stream;
    TAILQ_FOREACH (stream, &run->streams, link) {
        if (!target->pid)
            stream->has_own_choice = false;
        else if (target_includes(target, stream) && !counted_choose_for(stream, functions))
            return false;
    }
    return true;
}

/* So that processes which join later, or were out of reach, follow the rest. */
static bool order_run(struct request *request, struct run *run, struct operation operation)
{
    const struct change *change = request->state;
    const char *text = operation.text ? operation.text : "";
    uint32_t generation = 0;
    if (!change->target.pid) {
        generation = run_set(run, setting_with_operation(operation.code), operation.value, text);
        if (!generation)
            return false;
    }
    if (operation.code == WIRE_OP_COUNT &&
        !choose_functions(&change->target, run, operation.value ? text : NULL))
        return false;
    return target_order_run(&change->target, run, &request->order, operation, generation);
}

static const struct operation *find_operation(const struct change *change, enum wire_operation code)
{
    for (size_t i = 0; i < change->operation_count; i++)
        if (change->operations[i].code == code)
            return &change->operations[i];
    return NULL;
}

static const char *heap_refusal(int error)
{
    if (error == EACCES || error == EPERM)
        return "sampling the heap patches the allocator, and " WRITING_FORBIDDEN_TEXT;
    if (error == ENOTSUP)
        return "sampling the heap needs x86-64";
    return error == ENOENT ? "it has no allocator that can be found by name and patched" : NULL;
}

static const char *describe_failure(const struct change *change, int error)
{
    const char *refusal =
        find_operation(change, WIRE_OP_KERNEL) ? kernel_frames_refusal(error) : NULL;
    if (!refusal && find_operation(change, WIRE_OP_HEAP))
        refusal = heap_refusal(error);
    return refusal ? refusal : strerror(error);
}

/* Kernel frames come with a timer that is not tied to the tick. */
static bool samples_by_tick(const struct request *request)
{
    const struct change *change = request->state;
    const struct operation *kernel = find_operation(change, WIRE_OP_KERNEL);
    if (kernel)
        return !kernel->value || request->order.result.failed;
    ARRAY_EACH (id, &change->target.runs) {
        const struct run *run = run_with_id(request->runs, *id);
        const struct stream *stream = run ? TAILQ_FIRST(&run->streams) : NULL;
        if (stream && !(stream->last_flags & WIRE_BATCH_KERNEL))
            return true;
    }
    return false;
}

static void note_tick(struct request *request)
{
    const struct operation *rate = find_operation(request->state, WIRE_OP_RATE);
    unsigned tick_hz = (unsigned)kernel_tick_hz();
    if (rate && tick_hz && rate->value > tick_hz && samples_by_tick(request))
        request_note(request, TICK_NOTE, tick_hz, rate->value);
}

static bool conclude(struct request *request, struct error *error)
{
    struct change *change = request->state;
    const struct order_result *result = &request->order.result;
    const struct operation *operation = &change->operations[0];
    bool has_failed =
        result->failed && !(operation->code == WIRE_OP_COUNT && result->error == ENOENT);
    if (has_failed && !result->done)
        return error_set(error, ERROR_FAILED, "process %u could not do that: %s",
                         result->failed_pid, describe_failure(change, result->error));
    if (has_failed)
        request_note(request, "Process %u could not do that: %s.", result->failed_pid,
                     describe_failure(change, result->error));
    change_note_unfinished(request, operation->code, change->operation_count);
    note_tick(request);
    change->processes = result->done / change->operation_count;
    return request_wait_for_store(request, false, reply);
}

static bool send_operations(struct request *request, struct error *error)
{
    const struct change *change = request->state;
    request_wait_for_order(request, conclude);
    ARRAY_EACH (id, &change->target.runs) {
        struct run *run = run_with_id(request->runs, *id);
        for (size_t i = 0; run && i < change->operation_count; i++)
            if (!order_run(request, run, change->operations[i]))
                return error_no_memory(error);
    }
    return true;
}

static bool end_trial(struct request *request, struct error *error)
{
    struct change *change = request->state;
    if (!counting_check(request, &change->target, change->operations[0].text, error))
        return false;
    lease_drop(&change->trial, request->runs);
    return send_operations(request, error);
}

/* The new functions are first counted beside the old, so that a mistaken glob loses no call. */
static bool begin_trial(struct request *request, struct error *error)
{
    struct change *change = request->state;
    return request_wait_for_order(request, end_trial) &&
           lease_take(&change->trial, request, &change->target, change->operations[0], error);
}

static bool operate(struct request *request, const struct operation *operations, size_t count,
                    const char *purpose, struct error *error)
{
    struct change *change = begin_change(request, false, error);
    if (!change || !target_check_live(&change->target, request->runs, purpose, error))
        return false;
    memcpy(change->operations, operations, count * sizeof *operations);
    change->operation_count = count;
    if (operations->code != WIRE_OP_COUNT || !operations->value)
        return send_operations(request, error);
    /* Finding functions needs the modules, which a process that has just started still owes. */
    return request_wait_for_order(request, begin_trial) &&
           target_flush(&change->target, request, error);
}

bool command_pause(struct request *request, struct error *error)
{
    return operate(request, &(struct operation){WIRE_OP_PAUSE, 1, NULL}, 1, "pause", error);
}

bool command_resume(struct request *request, struct error *error)
{
    return operate(request, &(struct operation){WIRE_OP_PAUSE, 0, NULL}, 1, "resume", error);
}

bool command_detach(struct request *request, struct error *error)
{
    return operate(request, &(struct operation){WIRE_OP_DETACH, 1, NULL}, 1, "detach", error);
}

static bool read_setting(const json_t *message, const struct setting_type *type,
                         struct operation *operation, struct error *error)
{
    int64_t number = 0;
    bool is_on = false;
    bool is_read =
        type->form == SETTING_IS_NUMBER
            ? field_read_integer(message, type->name, type->least, type->most, &number, error)
            : field_read_flag(message, type->name, &is_on, error);
    *operation = (struct operation){type->operation, is_on ? 1 : (uint32_t)number, NULL};
    return is_read;
}

bool command_set(struct request *request, struct error *error)
{
    struct operation operations[SETTING_LIMIT];
    size_t count = 0;
    AUTO_BUFFER struct buffer names = {0};
    for (enum setting_id id = 0; id < SETTING_LIMIT; id++) {
        const struct setting_type *type = &setting_types[id];
        if (type->form == SETTING_HAS_OWN_COMMAND)
            continue;
        buffer_printf(&names, "%s\"%s\"", names.size ? " or " : "", type->name);
        if (field_is_given(request->message, type->name) &&
            !read_setting(request->message, type, &operations[count++], error))
            return false;
    }
    if (!count)
        return error_set(error, ERROR_USAGE, "there is nothing to set: give %s",
                         buffer_text(&names));
    return operate(request, operations, count, "set", error);
}

bool command_count(struct request *request, struct error *error)
{
    struct operation operation = {.code = WIRE_OP_COUNT};
    bool on = false;
    if (!change_read_switch(request->message, &on, error) ||
        !counting_read_choice(request->message, &operation.text, error))
        return false;
    operation.value = on;
    if (!on)
        operation.text = NULL;
    return operate(request, &operation, 1, "count", error);
}

static bool move_start(struct request *request, struct error *error)
{
    struct change *change = request->state;
    int64_t now_ns = realtime_ns();
    ARRAY_EACH (id, &change->target.runs) {
        struct run *run = run_with_id(request->runs, *id);
        if (run && !recording_cut(run))
            return error_no_memory(error);
        if (run) {
            run->row.reset_ns = now_ns;
            run_changed(run);
        }
    }
    change->processes = request->order.result.done;
    return request_wait_for_store(request, false, reply);
}

bool command_reset(struct request *request, struct error *error)
{
    struct change *change = begin_change(request, false, error);
    if (!change)
        return false;
    /* The default window belongs to the run, so every one of its processes must be up to date. */
    change->target.pid = 0;
    return request_wait_for_order(request, move_start) &&
           target_flush(&change->target, request, error);
}

bool command_forget(struct request *request, struct error *error)
{
    if (!field_is_given(request->message, "target"))
        return error_set(error, ERROR_USAGE, "forget needs a \"target\"");
    struct change *change = begin_change(request, true, error);
    if (!change)
        return false;
    struct target *target = &change->target;
    size_t live = 0;
    json_array_clear(change->runs);
    ARRAY_EACH (id, &target->runs) {
        struct run *run = run_with_id(request->runs, *id);
        live += run_is_live(run);
        if (live == target->runs.count)
            return error_set(
                error, ERROR_DENIED,
                "%s (@%lld) is live, and only ended runs can be forgotten. Stop it, or "
                "use `gprofctl detach`",
                run->row.name, (long long)*id);
        if (run_is_live(run))
            continue;
        change_list_run(&change->runs, run);
        if (!run_forget(run))
            return error_no_memory(error);
    }
    if (live)
        request_note(request, "%zu live run%s of that name %s kept.", live, live == 1 ? "" : "s",
                     live == 1 ? "was" : "were");
    return request_wait_for_store(request, true, reply);
}
