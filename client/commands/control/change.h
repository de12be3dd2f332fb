/* What the commands that change a run have in common. */
#ifndef CLIENT_COMMANDS_CONTROL_CHANGE_H
#define CLIENT_COMMANDS_CONTROL_CHANGE_H

#include "client/options/command.h"

/* Sends the request that has the command's name, and prints the answer's notes. */
bool change_run(struct invocation *invocation, struct error *error);

/* For a command whose operands are "on|off [TARGET]": sets the target, and "on" in the request. */
bool change_read_switch(struct invocation *invocation, bool *on, struct error *error);

#endif
