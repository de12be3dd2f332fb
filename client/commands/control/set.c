/* gprofctl set: changes how a live run is sampled. */
#include "client/commands/control/change.h"
#include "client/options/selection_options.h"
#include "wire.h"

static bool request_switch(struct invocation *invocation, const char *name, struct error *error)
{
    const char *value = option_value(invocation, name);
    return !value || request_set(invocation, name, json_boolean(!strcmp(value, "on")), error);
}

static bool run_set(struct invocation *invocation, struct error *error)
{
    long long rate = 0;
    uint64_t interval = 0;
    if (!option_integer(invocation, "rate", WIRE_MIN_RATE, WIRE_MAX_RATE, &rate, error) ||
        !option_heap_interval(invocation, &interval, error) ||
        !request_switch(invocation, "wall", error) || !request_switch(invocation, "heap", error) ||
        !request_switch(invocation, "kernel", error) ||
        (rate && !request_set(invocation, "rate", json_integer(rate), error)) ||
        (interval &&
         !request_set(invocation, "heap_interval", json_integer((json_int_t)interval), error)))
        return false;
    if (!json_object_size(invocation->request))
        return error_set(
            error, ERROR_USAGE,
            "there is nothing to set: give --wall, --kernel, --heap, --heap-interval or --rate");
    return change_run(invocation, error);
}

static const struct command_option options[] = {
    {"wall", 0, "on|off", "whether to record where threads wait, for --metric wall"},
    {"kernel", 0, "on|off", "whether to put the kernel's frames on top of the program's"},
    {"heap", 0, "on|off", "whether to sample the heap, for --metric alloc, heap and growth"},
    {"heap-interval", 0, "SIZE", "the mean bytes between its samples, 1KiB to 64MiB"},
    {"rate", 0, "HZ", "samples per second of CPU time, 1 to 1000"},
    {0},
};

const struct command set_command = {
    .name = "set",
    .usage = "[TARGET] [--wall on|off] [--kernel on|off] [--heap on|off] [OPTION...]",
    .summary = "change a live run's rate, or what it samples",
    .description = "Changes how a live run is sampled. It has taken effect when this returns.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_JSON,
    .run = run_set,
};
