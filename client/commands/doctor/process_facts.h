/* What /proc says about a running process. */
#ifndef CLIENT_COMMANDS_DOCTOR_PROCESS_FACTS_H
#define CLIENT_COMMANDS_DOCTOR_PROCESS_FACTS_H

#include <limits.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct process_facts {
    pid_t pid; /* the process's, even if a thread's id was given */
    pid_t parent;
    uid_t uid; /* effective */
    char state;
    bool seccomp;
    char name[64];
    char unit[256]; /* its systemd service, or "" */
    bool user_unit;

    bool readable; /* else the rest is unknown */
    char executable[PATH_MAX];
    char command[PATH_MAX];    /* what to start it by: a link to that, or what ld.so was given */
    struct buffer environment; /* as it was started, unless it has written over it */
    struct buffer mappings;    /* the lines of its maps, each with a NUL */
    bool maps_agent;
    bool has_sender; /* the agent's thread */
    bool secure;     /* it gained privileges when it started */
    bool contained;  /* it has another pid namespace or another root */
};

#define AUTO_PROCESS_FACTS __attribute__((cleanup(process_facts_free)))

/* Fills a zeroed structure; free it either way. */
bool process_facts_read(struct process_facts *process, pid_t pid, struct error *error);
void process_facts_free(struct process_facts *process);

/* NULL if it is unset or empty. */
const char *process_variable(const struct process_facts *process, const char *name);

/* stat for a path as the process sees it. */
bool process_stat(const struct process_facts *process, const char *path, struct stat *status);

/* Whether `its_path`, as the process sees it, is the file that we see at `our_path`. */
bool process_sees(const struct process_facts *process, const char *its_path, const char *our_path);

#endif
