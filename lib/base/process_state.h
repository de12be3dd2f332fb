/* Whether another process is running, whoever owns it. */
#ifndef LIB_BASE_PROCESS_STATE_H
#define LIB_BASE_PROCESS_STATE_H

#include <stdbool.h>
#include <sys/types.h>

/* The letter that ps shows, or 0 when there is no way to know. */
char process_state(pid_t pid);

static inline bool process_is_stopped(pid_t pid)
{
    char state = process_state(pid);
    return state == 'T' || state == 't';
}

#endif
