/* gprofctl pause, resume, reset, detach and forget, which are each a request and nothing more. */
#include "client/commands/control/change.h"

#include "client/base/output.h"
#include "client/connection/query.h"

bool change_run(struct invocation *invocation, struct error *error)
{
    json_auto_t *answer = query_daemon(invocation, invocation->command->name, error);
    if (!answer)
        return false;
    if (invocation->json)
        return output_json(answer, error);
    output_notes(answer);
    return true;
}

bool change_read_switch(struct invocation *invocation, bool *on, struct error *error)
{
    const char *state = invocation->operands[0];
    *on = !strcasecmp(state, "on");
    if (!*on && strcasecmp(state, "off") != 0)
        return error_set(error, ERROR_USAGE, "%s takes on or off first, not \"%s\"",
                         invocation->command->name, state);
    invocation->target = invocation->operands[1];
    return request_set(invocation, "on", json_boolean(*on), error);
}

const struct command pause_command = {
    .name = "pause",
    .usage = "[TARGET] [--json]",
    .summary = "stop recording for now",
    .description = "Stops recording samples and calls until `gprofctl resume`. The program keeps "
                   "running.",
    .flags = TAKES_TARGET | TAKES_JSON,
    .run = change_run,
};

const struct command resume_command = {
    .name = "resume",
    .usage = "[TARGET] [--json]",
    .summary = "record again",
    .description = "Records again after `gprofctl pause` or `gprofctl run --paused`.",
    .flags = TAKES_TARGET | TAKES_JSON,
    .run = change_run,
};

const struct command reset_command = {
    .name = "reset",
    .usage = "[TARGET] [--json]",
    .summary = "start reports afresh from now",
    .description = "Moves the start of the default window to now. It deletes nothing: --last and "
                   "--from still reach what came before.",
    .flags = TAKES_TARGET | TAKES_JSON,
    .run = change_run,
};

const struct command detach_command = {
    .name = "detach",
    .usage = "[TARGET] [--json]",
    .summary = "take the agent out of a live process",
    .description = "Stops the agent: its timers, thread and patches go, and later forks stay "
                   "unprofiled. What was recorded stays. `gprofctl attach` starts it again.",
    .flags = TAKES_TARGET | TAKES_JSON,
    .run = change_run,
};

static bool run_forget(struct invocation *invocation, struct error *error)
{
    invocation->target = invocation->operands[0];
    return change_run(invocation, error);
}

const struct command forget_command = {
    .name = "forget",
    .usage = "TARGET [--json]",
    .summary = "delete ended runs",
    .description = "Deletes ended runs from the history. This cannot be undone.",
    .flags = TAKES_JSON,
    .min_operands = 1,
    .max_operands = 1,
    .run = run_forget,
};
