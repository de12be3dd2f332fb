/* What each user holds in the daemon, so that none can starve the rest. Loop only. */
#ifndef DAEMON_RUNS_USER_H
#define DAEMON_RUNS_USER_H

#include <sys/types.h>

#include "daemon/runs/call_totals.h"
#include "lib/base/pool.h"

/* Since the daemon started. */
struct user_totals {
    uint64_t batches;
    uint64_t samples;
    uint64_t lost_samples;
    uint64_t lost_calls;
};

/* Lives as long as the daemon. */
struct user {
    uid_t uid;
    size_t agents, unidentified, clients, runs, waiting_files;

    /* Bytes of memory. */
    size_t runs_size; /* the runs themselves, and their streams */
    size_t catalogs_size;
    size_t unstored_size;
    size_t held_size; /* the rest: buffers, requests, module lists and threads */

    struct user_totals totals;
    struct pool names;
    ARRAY(uint64_t) cpu_ns; /* by name */
    struct call_totals call_totals;
};

struct user_entry {
    uid_t key;
    struct user *user;
};

struct users {
    TABLE(struct user_entry) table;
};

/* NULL when out of memory. */
struct user *users_find_or_add(struct users *users, uid_t uid);
void users_free(struct users *users);

/* Call when the outbox has been written. */
void users_clear_unstored(struct users *users);

/* Changes one holder's share of `held_size` to `size`. False, with no change, if that would take
 * the user over the cap. */
bool user_hold(struct user *user, size_t *share, size_t size);

/* The position of a name's counter in `cpu_ns`, or NO_ID when out of memory. */
uint32_t user_name_counter(struct user *user, const char *name);

#endif
