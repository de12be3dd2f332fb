/* The table of commands. */
#ifndef CLIENT_COMMANDS_H
#define CLIENT_COMMANDS_H

#include "client/options/command.h"

/* Ended by NULL. */
extern const struct command *const commands[];

const struct command *command_find(const char *name);

#endif
