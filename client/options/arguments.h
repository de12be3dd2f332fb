/* Parses a command line by its command's table of options. */
#ifndef CLIENT_OPTIONS_ARGUMENTS_H
#define CLIENT_OPTIONS_ARGUMENTS_H

#include "client/options/command.h"

struct option_list {
    ARRAY(const struct command_option *) all;
    size_t own_count; /* the rest are the selection's */
};

/* A command's own options, then the shared ones that it does not override. False when out of
 * memory. Free `all` either way. */
bool options_of(const struct command *command, struct option_list *list);

/* `argv[0]` is the command's name. Fills in an invocation that has only its command, and that the
 * caller frees whatever the result. */
bool arguments_parse(struct invocation *invocation, int argc, char **argv, struct error *error);
void invocation_free(struct invocation *invocation);

#endif
