/* What the commands that change a run have in common. */
#ifndef CLIENT_COMMANDS_CONTROL_CHANGE_H
#define CLIENT_COMMANDS_CONTROL_CHANGE_H

#include "client/options/command.h"

/* Sends the request that has the command's name, and prints the answer's notes. */
bool change_run(struct invocation *invocation, struct error *error);

#endif
