/* Keeps the store small: merges old slices, and deletes what is past --retention or --max-disk.
 * It runs on the writer, a bounded piece at a time, so that new history never waits long. */
#ifndef DAEMON_STORE_UPKEEP_H
#define DAEMON_STORE_UPKEEP_H

#include "daemon/modules/module_store.h"
#include "daemon/store/db.h"

struct emptied_run {
    int64_t key;
};

struct upkeep {
    struct module_store *modules;
    int64_t now_ns;
    int64_t retention_ns;
    uint64_t max_disk;
    bool is_shared;        /* by several users, so that none may fill it */
    int64_t exact_from_ns; /* a request is waiting for slices from here on, so none are merged */

    /* Modules are deleted only when all that refers to them is known. */
    bool may_sweep;
    struct module_keys live_modules;
    uint64_t module_mark;

    /* Results. */
    bool is_unfinished;
    int64_t next_ns;   /* when there is more to do, if nothing is added; or FOREVER */
    int64_t oldest_ns; /* 0 when there are no slices */
    TABLE(struct emptied_run) emptied;
};

bool upkeep_run(struct upkeep *upkeep, struct db *db, struct error *error);

/* Whether it deleted the last of a run's history to make room. */
bool upkeep_emptied(const struct upkeep *upkeep, int64_t run);

void upkeep_free(struct upkeep *upkeep);

/* How often it is worth running. */
int64_t upkeep_period_ns(int64_t retention_ns);

#endif
