/* Reads what a request wants counted, and explains an agent's refusal to count. */
#include "daemon/commands/counting.h"

#include <errno.h>

#include "common/code/obstacle.h"
#include "lib/analysis/json_values.h"
#include "lib/base/fields.h"
#include "lib/symbols/names/choice.h"

bool counting_read_choice(json_t *message, const char **choice, struct error *error)
{
    const char *module = NULL, *functions = NULL;
    AUTO_BUFFER struct buffer line = {0};
    if (!field_read_text(message, "module", &module, error) ||
        !field_read_text(message, "functions", &functions, error))
        return false;
    if ((module && strpbrk(module, "\t\n")) || (functions && strpbrk(functions, "\t\n")))
        return error_set(error, ERROR_USAGE,
                         "a glob of functions or modules may have no tab or newline: give one, "
                         "such as 'parse_*'");
    choice_write(&line, module, functions);
    if (line.failed || json_object_set_new(message, "choice", json_string(buffer_text(&line))))
        return error_no_memory(error);
    *choice = line.size ? field_text(message, "choice") : NULL;
    return true;
}

/* Whether the run has had countable processes and has none now, as a shell or a build may. */
static bool is_between_programs(const struct runs *runs, const struct target *target)
{
    bool has_had_patchable = false;
    ARRAY_EACH (id, &target->runs) {
        const struct run *run = run_with_id(runs, *id);
        for (const struct stream *stream = run ? TAILQ_FIRST(&run->streams) : NULL; stream;
             stream = TAILQ_NEXT(stream, link))
            if (stream->agent && stream->agent->modules.patchable_count)
                return false;
        has_had_patchable |= run && run->has_had_patchable;
    }
    return has_had_patchable && !target->pid;
}

static bool explain_nothing_counted(const struct order_result *result, const char *choice,
                                    struct error *error)
{
    AUTO_BUFFER struct buffer described = {0};
    if (choice)
        choice_describe(&described, choice);
    if (result->obstacle)
        return error_set(error, ERROR_NOT_FOUND,
                         "process %u can count no function %s%s, since for each %s",
                         result->failed_pid, choice ? "that matches " : "of its program",
                         buffer_text(&described), obstacle_text(result->obstacle));
    if (choice)
        return error_set(error, ERROR_NOT_FOUND,
                         "no function that can be counted matches %s. One that was inlined has no "
                         "calls, a stripped file has few names, and a -pg build always counts",
                         buffer_text(&described));
    return error_set(
        error, ERROR_NOT_FOUND,
        "process %u has no counting to switch: a -pg build always counts, and --module "
        "chooses other code. An agent of the first release needs a build with "
        "`pkg-config --variable=count_cflags gprof-agent`",
        result->failed_pid);
}

json_t *counting_describe(json_t *answer, const struct order_result *result, struct error *error)
{
    answer = json_answer_with(answer, "functions", json_count(result->value), error);
    answer = json_answer_with(answer, "skipped", json_count(result->skipped), error);
    return json_answer_with(
        answer, "skipped_reason",
        result->skipped ? json_string(obstacle_text(result->obstacle)) : json_null(), error);
}

bool counting_check(struct request *request, const struct target *target, const char *functions,
                    struct error *error)
{
    const struct order_result *result = &request->order.result;
    if (!result->failed || result->done)
        return true;
    if (result->error == ENOENT && is_between_programs(request->runs, target)) {
        request_note(request, "No process had anything to count when counting began. It holds for "
                              "programs that start after that.");
        return true;
    }
    if (result->error == ENOENT)
        return explain_nothing_counted(result, functions, error);
    if (result->error == EACCES || result->error == EPERM)
        return error_set(error, ERROR_DENIED,
                         "process %u cannot count calls, since " WRITING_FORBIDDEN_TEXT
                         ". Nothing was changed. A -pg build counts without that",
                         result->failed_pid);
    if (result->error == ENOTSUP)
        return error_set(error, ERROR_FAILED,
                         "process %u cannot switch counting on this CPU or kernel: that needs "
                         "x86-64 and Linux 4.16. A -pg build "
                         "always counts",
                         result->failed_pid);
    return error_set(error, ERROR_FAILED, "process %u could not switch counting: %s",
                     result->failed_pid, strerror(result->error));
}

static bool has_hook(const struct agent *agent)
{
    ARRAY_EACH (module, &agent->modules.modules)
        if (module->flags & WIRE_MODULE_HOOKED)
            return true;
    return false;
}

bool counting_is_built_in(const struct runs *runs, const struct target *target)
{
    const struct run *run = run_with_id(runs, target->runs.items[0]);
    for (const struct stream *stream = run ? TAILQ_FIRST(&run->streams) : NULL; stream;
         stream = TAILQ_NEXT(stream, link))
        if (target_includes(target, stream) && stream->agent && has_hook(stream->agent))
            return true;
    return false;
}
