/* The run that this process belongs to, and how it passes to the next program. */
#ifndef AGENT_SETTINGS_RUN_H
#define AGENT_SETTINGS_RUN_H

#include "agent/base/sys.h"
#include "wire.h"

enum { RUN_TEXT_SIZE = 256, RUN_VARIABLE_SIZE = 128 };

/* Copies, since servers overwrite their environment with a title. Constant after start-up. */
struct run {
    char name[RUN_TEXT_SIZE];
    char labels[WIRE_MAX_TEXT];
    char socket_dir[RUN_TEXT_SIZE]; /* empty for the default */

    uint8_t token[WIRE_ID_SIZE];
    int first_pid;
    uint32_t daemon_uid;
    bool is_inherited;
    bool is_attached;        /* so no environment has it, and it ends at an exec */
    int64_t reported_cpu_ns; /* by this process's earlier programs */
    bool follows_unseen_exec;
};

extern struct run this_run;

/* Host thread. Reads the run and its settings. False if the agent is to stay inert. If
 * `environment` names no run, this begins one, and adds it to the process's own. */
bool run_load(char *const environment[]);

/* Host thread. The same with the variables that `gprofctl attach` sent. False if they name no run.
 */
bool run_load_attached(char *const variables[]);

/* The environment entry for an exec of that process, which has used so much CPU time, or of none.
 */
void run_describe(char entry[RUN_VARIABLE_SIZE], int pid, int64_t cpu_ns);

/* The entry that leaves the agent inert in later programs. */
#define RUN_ENDED_ENTRY WIRE_RUN_VARIABLE "=off"

/* The run's position in an environment, or -1. */
long run_find(char *const environment[]);

/* The same, but only if it is our own run. */
long run_find_own(char *const environment[]);

#endif
