/* Another process, as /proc shows it. Nothing that is read here is to be trusted. */
#ifndef CLIENT_TRACE_PROCESS_H
#define CLIENT_TRACE_PROCESS_H

#include "client/trace/arch.h"
#include "lib/base/array.h"
#include "lib/base/error.h"

struct process_thread {
    pid_t tid;
    pid_t inner_tid; /* in the process's own pid namespace */
    pid_t tracer;
    char state;
    int seccomp_mode;
    uint64_t caught_signals;
    bool has_shadow_stack;
    bool is_agents;
};

struct process {
    pid_t pid;
    pid_t inner_pid;
    uid_t uid; /* effective */
    char name[64];
    int directory; /* /proc/PID, which keeps to this process even if its pid is used again */
    int view;      /* that of a live thread, since the first may have ended; or -1 */
    ARRAY(struct process_thread) threads; /* the live ones, in order of age */
};

#define PROCESS_NONE                                                                               \
    {                                                                                              \
        .directory = -1, .view = -1                                                                \
    }

/* A thread's id stands for its process. Close it whatever the result. */
bool process_open(struct process *process, pid_t pid, struct error *error);
void process_close(struct process *process);

/* Reads `threads` and `view` again. False if no thread lives. */
bool process_list_threads(struct process *process);

/* Replaces `text` with a file under a directory of /proc. On failure, errno says why. */
bool process_read_file(int directory, struct buffer *text, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* What follows a label, such as "\nUid:\t", in a status file; or "". */
const char *process_field(const struct buffer *status, const char *label);

/* The call that a thread is blocked in, with `was_waiting` set, and where. Else NO_SYSTEM_CALL. */
struct system_call process_blocked_call(const struct process *process, pid_t tid, uintptr_t *pc);

/* Whether a namespace such as "net" is ours too. */
bool process_shares_namespace(const struct process *process, const char *kind);

/* Opens a path with O_PATH, as it is resolved by the process that has this directory of /proc. */
int process_resolve(int directory, const char *path);

/* Whether that path leads the process to the file that it leads us to. */
bool process_shares_file(const struct process *process, const char *path);

#endif
