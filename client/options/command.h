/* What a command of gprofctl is, and what it is given. commands.c has the table of them, which
 * drives dispatch, help and completion. */
#ifndef CLIENT_OPTIONS_COMMAND_H
#define CLIENT_OPTIONS_COMMAND_H

#include <jansson.h>

#include "lib/base/array.h"
#include "lib/base/error.h"

enum { EXIT_USAGE = 2, ANY_NUMBER = 1 << 30 };

struct command_option {
    const char *name; /* without the dashes; NULL if it has only a letter */
    char letter;      /* or 0 */
    /* What to call its value, as "FILE" or "cpu|wall"; NULL if it takes none. A value is checked
     * against a list with bars. In brackets, it is optional and must be attached. */
    const char *value;
    const char *help; /* NULL hides it */
};

/* What the framework parses for a command. */
enum command_flag {
    TAKES_TARGET = 1 << 0, /* an optional first operand, which is then not among `operands` */
    TAKES_SELECTION = 1 << 1,
    TAKES_JSON = 1 << 2,
    TAKES_OUTPUT = 1 << 3,  /* -o FILE, which is checked for writing before the command runs */
    TAKES_PROGRAM = 1 << 4, /* options end at the first operand */
};

struct invocation;

struct command {
    const char *name;
    const char *usage;       /* what follows the name, as "[TARGET] [SELECTION] [-o FILE]" */
    const char *summary;     /* a few words, in lower case */
    const char *description; /* for --help, which wraps it; may be NULL */
    const struct command_option *options; /* ended by {0}; may be NULL */
    unsigned flags;
    size_t min_operands;
    size_t max_operands;
    /* On false, main prints the error and exits 2 for ERROR_USAGE, else 1. */
    bool (*run)(struct invocation *invocation, struct error *error);
};

struct given_option {
    const struct command_option *option;
    const char *value; /* or NULL */
};

/* A parsed command line. main owns all of it, and its texts last as long as the process. */
struct invocation {
    const struct command *command;
    const char *target; /* NULL for the default; a command may set it */
    json_t *request;    /* the selection, by the control protocol's keys; a command may add more */
    bool json;
    const char *output;                 /* or NULL */
    ARRAY(struct given_option) options; /* all that were given, in order */
    char **operands;                    /* ended by NULL */
    size_t operand_count;
    int exit_status; /* a command may set it, to replace the usual 0, 1 or 2 */
};

bool option_is(const struct command_option *option, const char *name);

/* These find an option by its long name. The value is the last one given, or NULL. */
bool option_given(const struct invocation *invocation, const char *name);
const char *option_value(const struct invocation *invocation, const char *name);

/* These leave the number as it is if the option was not given. */
bool option_integer(const struct invocation *invocation, const char *name, long long min,
                    long long max, long long *number, struct error *error);
bool option_percent(const struct invocation *invocation, const char *name, double *percent,
                    struct error *error);

/* Adds a key to the request. It takes the reference to `value`, and NULL means out of memory. */
bool request_set(struct invocation *invocation, const char *key, json_t *value,
                 struct error *error);

#endif
