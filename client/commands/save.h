/* Saves a profile, for `save` and `run -o`. */
#ifndef CLIENT_COMMANDS_SAVE_H
#define CLIENT_COMMANDS_SAVE_H

#include "client/options/command.h"

/* Writes the invocation's target and selection to its output. */
bool save_profile(const struct invocation *invocation, struct error *error);

#endif
