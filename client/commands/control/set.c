/* gprofctl set: changes how a live run is sampled. */
#include "client/commands/control/change.h"
#include "wire.h"

static bool run_set(struct invocation *invocation, struct error *error)
{
    const char *wall = option_value(invocation, "wall");
    const char *kernel = option_value(invocation, "kernel");
    long long rate = 0;
    if (!option_integer(invocation, "rate", WIRE_MIN_RATE, WIRE_MAX_RATE, &rate, error))
        return false;
    if (!wall && !kernel && !rate)
        return error_set(error, ERROR_USAGE,
                         "there is nothing to set: give --wall, --kernel or --rate");
    return (!wall || request_set(invocation, "wall", json_boolean(!strcmp(wall, "on")), error)) &&
           (!kernel ||
            request_set(invocation, "kernel", json_boolean(!strcmp(kernel, "on")), error)) &&
           (!rate || request_set(invocation, "rate", json_integer(rate), error)) &&
           change_run(invocation, error);
}

static const struct command_option options[] = {
    {"wall", 0, "on|off", "whether to record where threads wait, for --metric wall"},
    {"kernel", 0, "on|off", "whether to put the kernel's frames on top of the program's"},
    {"rate", 0, "HZ", "samples per second of CPU time, 1 to 1000"},
    {0},
};

const struct command set_command = {
    .name = "set",
    .usage = "[TARGET] [--wall on|off] [--kernel on|off] [--rate HZ] [--json]",
    .summary = "change a live run's rate, or switch wall time",
    .description = "Changes how a live run is sampled. It has taken effect when this returns.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_JSON,
    .run = run_set,
};
