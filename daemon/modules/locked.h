/* Holds a mutex until the end of the enclosing block. */
#ifndef DAEMON_MODULES_LOCKED_H
#define DAEMON_MODULES_LOCKED_H

#include <pthread.h>

typedef pthread_mutex_t *held_mutex;

#define LOCKED(mutex)                                                                              \
    __attribute__((cleanup(locked_leave), unused)) held_mutex locked_ = locked_enter(mutex)

static inline pthread_mutex_t *locked_enter(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void locked_leave(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#endif
