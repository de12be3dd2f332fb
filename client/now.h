/* The time of day, in nanoseconds since the epoch. */
#ifndef CLIENT_NOW_H
#define CLIENT_NOW_H

#include <time.h>

#include "lib/base/scan.h"

static inline int64_t time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * BILLION + now.tv_nsec;
}

#endif
