/* Gives the daemon debug files for the modules in an answer to `symbols`. */
#ifndef CLIENT_COMMANDS_SYMBOLS_SUPPLY_H
#define CLIENT_COMMANDS_SYMBOLS_SUPPLY_H

#include <jansson.h>

#include "lib/base/error.h"

/* It is an error if the file belongs to none of them. */
bool supply_file(const json_t *modules, const char *path, struct error *error);

/* Fetches what they lack. A file that no server has is only mentioned. */
bool supply_from_servers(const json_t *modules, struct error *error);

#endif
