/* What `run` and `attach` share: their options, beginning a run, and reporting on it. */
#ifndef CLIENT_COMMANDS_RUN_NEW_RUN_H
#define CLIENT_COMMANDS_RUN_NEW_RUN_H

#include "client/options/command.h"
#include "lib/base/buffer.h"
#include "wire.h"

/* For a command's table. An option that steers the agent is also a row in new_run.c. */
/* clang-format off */
#define NEW_RUN_OPTIONS                                                                            \
    {"name", 0, "NAME", "the run's name (default: the program's base name)"},                      \
    {"rate", 0, "HZ", "samples per CPU second, 1 to 1000 (default: 100)"},                         \
    {"wall", 0, NULL, "also record where threads wait, for --metric wall"},                        \
    {"kernel", 0, NULL, "put the kernel's frames on top of the program's"},                        \
    {"heap", 0, NULL, "also sample the heap, for --metric alloc, heap and growth"},                \
    {"heap-interval", 0, "SIZE", "the mean bytes between its samples (default: 512KiB)"},          \
    {"count", 0, NULL, "count every call of the program's own functions"},                         \
    {"time", 0, "GLOB", "time every call of these functions from the start; may be repeated"},    \
    {"paused", 0, NULL, "record nothing until `gprofctl resume`"},                                 \
    {"no-children", 0, NULL, "profile only the first process"},                                    \
    {"label", 0, "KEY=VALUE", "tag the run; may be repeated"}
/* clang-format on */

struct new_run {
    const struct invocation *invocation;
    const char *name;     /* NULL unless it was given; the command then sets its default */
    struct buffer labels; /* as GPROFD_LABELS has them */
    long long rate_hz;
    uint64_t heap_interval; /* 0 unless it was given */
    uint8_t token[WIRE_ID_SIZE];
    char token_text[2 * WIRE_ID_SIZE + 1];
    long long id; /* 0 until the daemon has given one */
};

/* Fills in a zeroed structure, all but its token. Free it whatever the result. */
bool new_run_read_options(struct new_run *run, const struct invocation *invocation,
                          struct error *error);
void new_run_free(struct new_run *run);

bool new_run_make_token(struct new_run *run, struct error *error);

/* Asks the daemon for the run's id, and prints what it has to say. May be repeated. */
bool new_run_begin(struct new_run *run, int timeout_ms, struct error *error);

/* Says how to see the run, if anyone is watching. */
void new_run_announce(const struct new_run *run);

/* Appends what the agent is to read, as NAME=VALUE each with a NUL; all but WIRE_RUN_VARIABLE. */
void new_run_add_variables(const struct new_run *run, const char *socket_dir,
                           struct buffer *variables);

/* Saves the run to the invocation's output if it has one, and prints its flat profile to
 * `report_fd` unless that is -1. */
bool new_run_deliver(const struct new_run *run, int report_fd, struct error *error);

#endif
