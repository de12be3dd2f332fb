/* Saves a profile, for `save`, `merge` and `run -o`. */
#ifndef CLIENT_COMMANDS_SAVE_H
#define CLIENT_COMMANDS_SAVE_H

#include "client/options/command.h"
#include "lib/profile/profile.h"

/* Writes the invocation's target and selection to its output. */
bool save_profile(const struct invocation *invocation, struct error *error);

/* Whether it has an output that can take a profile. */
bool save_check_output(const struct invocation *invocation, const char *example,
                       struct error *error);

/* Tells the user what they should know of the file. */
bool save_write(const struct profile *profile, const char *path, struct error *error);

#endif
