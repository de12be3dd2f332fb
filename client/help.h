/* Prints help, from the table of commands. */
#ifndef CLIENT_HELP_H
#define CLIENT_HELP_H

#include "client/options/command.h"

/* To stdout. NULL asks for the overview. */
bool help_print(const struct command *command, struct error *error);

void help_print_overview_as_error(void);

#endif
