/* What /proc says of the process's threads. Only the sender uses this. */
#ifndef AGENT_RECORD_TASKS_H
#define AGENT_RECORD_TASKS_H

#include "agent/record/thread.h"

/* Opens /proc/self/task/TID/FILE. */
int tasks_open(int tid, const char *file);

/* Reads such a file and ends it with a NUL. Returns its length, or -errno. */
long tasks_read(int tid, const char *file, char *text, size_t capacity);

/* One that is read often. A zeroed one is closed. */
struct task_file {
    int fd_plus_one;
};

/* As tasks_read, and holds the file open if its descriptor is no higher than that. */
long tasks_read_held(struct task_file *held, int highest_fd, int tid, const char *file, char *text,
                     size_t capacity);
void tasks_close_held(struct task_file *held);

/* In the text of a stat file, the field of that number, which must be past the name. */
enum { STAT_STATE = 3 };
const char *tasks_stat_field(const char *stat, int number);

void tasks_read_name(struct thread *thread);

/* Whether it waits in a system call, or has ended. This can be read even after a change of user. */
bool tasks_is_asleep(int tid);

/* Makes a record for a thread that has none, unless it has ended. */
void tasks_adopt(int tid);

/* Makes records for threads that did not come through our pthread_create. `known` is how many
 * threads the records and the sender account for. False if that is all of them. */
bool tasks_adopt_unknown(size_t known);

/* Whether the caller is the last thread, as when the host's left without exit(). If so, `status` is
 * what the process would have exited with. */
bool tasks_only_caller_remains(int *status);

#endif
