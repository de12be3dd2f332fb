/* Labels as the daemon keeps them: keys and values in turn, each ending with a NUL. */
#ifndef DAEMON_RUNS_LABELS_H
#define DAEMON_RUNS_LABELS_H

#include "daemon/encoding/catalog.h"
#include "daemon/store/rows.h"
#include "lib/base/error.h"

/* Adds KEY=VALUE to a run's labels, in place of any with that key. */
bool labels_add(struct buffer *labels, const char *pair, size_t length, struct error *error);

/* Adds each good label of a list with commas between, as in GPROFD_LABELS. */
void labels_add_list(struct buffer *labels, const char *list);

/* Adds `unit` and `container`, from the text of /proc/PID/cgroup, unless they are set. */
void labels_add_cgroup(struct buffer *labels, const char *cgroup);

/* Which thread labels one catalog has seen. A zeroed one has seen none. */
struct label_counts {
    struct pool keys;
    ARRAY(uint32_t) values; /* by key: how many */
    struct pool pairs;
    size_t sets;
};

/* The catalog's text for a thread's labels, or NO_ID when out of memory. Past MAX_LABEL_VALUES for
 * a key, or MAX_LABEL_SETS, a new value becomes [overflow]. */
uint32_t labels_intern(struct label_counts *counts, struct catalog *catalog, struct bytes labels);

void label_counts_free(struct label_counts *counts);

#endif
