/* A run's CPU use and resident memory over a stretch of time, in equal steps. It runs on a worker.
 */
#ifndef DAEMON_QUERY_TIMELINE_H
#define DAEMON_QUERY_TIMELINE_H

#include "daemon/query/view.h"

enum { MAX_TIMELINE_POINTS = 2000 };

struct timeline {
    struct window stretch;
    size_t points;
    double cpu_seconds[MAX_TIMELINE_POINTS];
    uint64_t resident_bytes[MAX_TIMELINE_POINTS]; /* at each step's end; 0 if it is not known */
};

/* Adds to the steps, and first moves the stretch's start past deleted history. False when out
 * of memory. */
bool timeline_fill(struct timeline *timeline, struct view *view, int64_t run);

#endif
