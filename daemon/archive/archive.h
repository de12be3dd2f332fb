/* The thread that writes the outbox to the store, and what happens when it cannot. Loop only.
 *
 * A round stores each stream's last batch number together with the data of those batches, and an
 * agent keeps a batch until it hears that the round is stored. So whenever the daemon dies, a
 * batch is either stored and ignored when it comes again, or not stored and taken then. */
#ifndef DAEMON_ARCHIVE_ARCHIVE_H
#define DAEMON_ARCHIVE_ARCHIVE_H

#include "daemon/agents/agent.h"
#include "daemon/base/watch.h"
#include "daemon/base/workers.h"
#include "daemon/store/outbox.h"
#include "daemon/store/store.h"
#include "daemon/store/upkeep.h"

/* Lives inside its owner. A zeroed one is not waiting. */
struct archive_waiter {
    void (*done)(void *context);
    void *context;
    uint64_t round; /* 0 unless it is waiting */
    TAILQ_ENTRY(archive_waiter) link;
};

/* One round of writing. The writer has it to itself from `work` to `done`. */
struct archive_round {
    struct job job;
    struct parcels parcels;
    struct upkeep upkeep;
    bool has_upkeep;
    bool is_written;
    bool succeeded;
    uint64_t size;
    struct error error;
};

struct archive {
    /* Set before it is opened. */
    struct loop *loop;
    const struct settings *settings;
    struct module_store *modules;
    struct runs *runs;
    const struct agents *agents;
    struct watch *directories;               /* checked when a write fails */
    int64_t (*exact_from_ns)(void *context); /* as in struct upkeep */
    void *context;

    struct store *store;
    struct outbox outbox;
    struct workers *writer;
    struct archive_round round;
    uint64_t rounds_begun;
    bool is_writing;
    bool is_commit_due;
    bool is_upkeep_due;
    struct timer upkeep_timer;
    TAILQ_HEAD(, archive_waiter) waiters;

    int64_t oldest_ns; /* 0 when nothing is stored */
    bool is_damaged;
    /* Why a state directory that has replaced ours cannot be used yet; the code is "" if none. */
    struct error problem;
};

/* Opens the store, or with `sets_aside` a new one in its place. Restores the runs from it, and from
 * `carried` unless that is NULL. */
bool archive_open(struct archive *archive, bool sets_aside, const struct parcel *carried,
                  struct error *error);

/* Stops the loop, so that the daemon starts again with the store set aside. */
void archive_found_damage(struct archive *archive);

/* Stops the writer, and writes what is left. If that fails, the error says whose it was. */
bool archive_finish(struct archive *archive, struct error *error);

/* Call once no worker is reading. */
void archive_close(struct archive *archive);

/* Bytes on disk, with the modules. Any thread may call. */
uint64_t archive_size(const struct archive *archive);

/* How far back the data goes, stored or not. 0 if there is none. */
int64_t archive_oldest_ns(const struct archive *archive);

/* Calls back once everything so far has been stored, or writing has failed. */
void archive_wait(struct archive *archive, struct archive_waiter *waiter, bool with_upkeep);
void archive_stop_waiting(struct archive *archive, struct archive_waiter *waiter);

#endif
