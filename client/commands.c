/* The table of commands, in the order that help lists them. */
#include "client/command.h"

#define EACH_COMMAND(X)                                                                            \
    X(run)                                                                                         \
    X(list) X(flat) X(graph) X(threads) X(annotate) X(top) X(report) X(diff) X(snapshot) X(save)   \
        X(flame) X(export) X(pause) X(resume) X(reset) X(set) X(count) X(detach) X(forget)         \
            X(status) X(shutdown) X(doctor)

#define DECLARE(name) extern const struct command name##_command __attribute__((weak));
#define ADDRESS(name) &name##_command,
EACH_COMMAND(DECLARE)

static const struct command *const listed[] = {EACH_COMMAND(ADDRESS)};
const struct command *commands[LENGTH_OF(listed) + 1];

__attribute__((constructor)) static void skip_absent_commands(void)
{
    for (size_t i = 0, count = 0; i < LENGTH_OF(listed); i++)
        if (listed[i])
            commands[count++] = listed[i];
}

const struct command *command_find(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (!strcmp((*command)->name, name))
            return *command;
    return NULL;
}
