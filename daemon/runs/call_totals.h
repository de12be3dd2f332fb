/* Coarse histograms of one user's timed calls since the daemon started, for /metrics. They are kept
 * by address, since a batch may come before its functions' names are known. Loop only. */
#ifndef DAEMON_RUNS_CALL_TOTALS_H
#define DAEMON_RUNS_CALL_TOTALS_H

#include <jansson.h>

#include "lib/profile/profile.h"

/* The limits of the buckets go 1, 2.5, 5 from a microsecond to 50 seconds. The last has none. */
enum { CALL_TOTAL_BUCKETS = 25, MOST_CALL_TOTALS = 16384 };

struct call_total {
    struct call_total_key {
        struct module_key file;
        uint64_t offset;
        uint64_t run_name; /* in the user's names */
    } key;
    uint32_t name_plus_one; /* in `texts`, like the next; 0 until it is known */
    uint32_t module;
    uint64_t total_ns;
    uint64_t calls[CALL_TOTAL_BUCKETS];
};

/* A zeroed one is empty. Past MOST_CALL_TOTALS functions, or out of memory, it takes no new ones.
 */
struct call_totals {
    TABLE(struct call_total) functions;
    struct pool texts;
};

/* The calls are from one of the agent's buckets, and so all of about the same length. */
void call_totals_add(struct call_totals *totals, struct call_total_key key, uint64_t calls,
                     uint64_t total_ns);
void call_totals_name(struct call_totals *totals, struct call_total_key key, const char *name,
                      const char *path);

/* Adds to an object that has an entry for each run name, function and module's file name. False
 * when out of memory. */
bool call_totals_describe(const struct call_totals *totals, const struct pool *run_names,
                          json_t *all);

void call_totals_free(struct call_totals *totals);

#endif
