/* What a program's file says about whether the agent can get into it. */
#ifndef LIB_SYMBOLS_PROGRAM_H
#define LIB_SYMBOLS_PROGRAM_H

#include <limits.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct program {
    char path[PATH_MAX]; /* what the kernel loads: for a script, its interpreter */
    bool script;
    bool elf; /* else it cannot be read or is of another kind, and the next six are unknown */
    const char *cpu; /* NULL when it is ours, else a name for it */
    bool is_static;
    bool musl;
    bool is_go;
    bool has_agent; /* linked with it, in either way */
    bool setuid;    /* these three: running it would raise this user's privileges, */
    bool setgid;    /* so that the loader ignores LD_PRELOAD */
    bool capabilities;
};

/* Finds a command as execvp does, and inspects it. Fails only if there is no such file. */
bool program_inspect(struct program *program, const char *command, struct error *error);

/* The word of a command line that names the program: the first, unless that is the loader, ld.so.
 */
const char *program_in_command(char *const *arguments);

/* If preloading the agent cannot profile the program, appends why and the cure, and is true. */
bool program_obstacle(const struct program *program, struct buffer *message);

#endif
