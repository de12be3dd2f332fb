/* What `run` is to start, and the steps of starting it. */
#ifndef CLIENT_COMMANDS_RUN_LAUNCH_H
#define CLIENT_COMMANDS_RUN_LAUNCH_H

#include <sys/types.h>

#include "client/commands/run/new_run.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct launch {
    char **argv;
    struct new_run run;
    char *agent; /* NULL to run the program unprofiled */
};

/* Sets all that the agent reads but the run's variable, which needs the program's pid. */
bool launch_set_environment(const struct launch *launch, struct error *error);

/* Becomes the program. Returns an errno if it cannot. */
int launch_exec(const struct launch *launch);

/* Runs the program as a child, passes signals on to it, and gives its wait status. Returns 0, or an
 * errno if it could not be started. */
int launch_and_wait(const struct launch *launch, int *status);

/* Dies as the program did if a signal ended it, and else returns its exit status. */
int launch_pass_on_status(int status);

#endif
