/* What the environment asks of the agent, and how a run passes to the next program. */
#ifndef AGENT_SETTINGS_H
#define AGENT_SETTINGS_H

#include "agent/base/sys.h"
#include "wire.h"

enum { SETTINGS_NAME_SIZE = 256, RUN_VARIABLE_SIZE = 128 };

/* Copies, since servers overwrite their environment with a title. Constant after start-up. */
struct settings {
    char name[SETTINGS_NAME_SIZE];
    char labels[WIRE_MAX_TEXT];
    char socket_dir[SETTINGS_NAME_SIZE]; /* empty for the default */
    char complaint[SETTINGS_NAME_SIZE];  /* about a value that was not understood */
    uint32_t rate_hz;
    bool wall;
    bool count;
    bool paused;
    bool children;
    bool gmon;

    uint8_t token[WIRE_ID_SIZE];
    int first_pid;
    uint32_t daemon_uid;
    bool inherited_run;
    int64_t reported_cpu_ns; /* by this process's earlier programs */
    bool follows_unseen_exec;
};

extern struct settings settings;

/* Host thread. False if the agent is to stay inert. Adds the run to the environment if it is new.
 */
bool settings_load(void);

/* Host thread. NULL if unset. */
const char *settings_variable(const char *name);

/* The environment entry for an exec of that process, which has used so much CPU time, or of none.
 */
void settings_describe_run(char entry[RUN_VARIABLE_SIZE], int pid, int64_t cpu_ns);

/* The entry that leaves the agent inert in later programs. */
#define RUN_ENDED_ENTRY WIRE_RUN_VARIABLE "=off"

/* The run's position in an environment, or -1. */
long settings_find_run(char *const environment[]);

/* The same, but only if it is our own run. */
long settings_find_own_run(char *const environment[]);

void random_id(uint8_t id[WIRE_ID_SIZE]);

#endif
