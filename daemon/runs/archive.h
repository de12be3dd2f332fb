/* The way from memory to the store: parcels, the thread that writes them, and what happens when it
 * cannot. Loop only.
 *
 * A round stores each stream's last batch number together with the data of those batches, and an
 * agent keeps a batch until it hears that the round is stored. So whenever the daemon dies, a
 * batch is either stored and ignored when it comes again, or not stored and taken then. */
#ifndef DAEMON_RUNS_ARCHIVE_H
#define DAEMON_RUNS_ARCHIVE_H

#include "daemon/base/timer.h"
#include "daemon/base/workers.h"
#include "daemon/history/parcel.h"
#include "daemon/store/store.h"
#include "daemon/store/upkeep.h"

#define COMMIT_DELAY_NS (2 * SECOND)

struct daemon;
struct run;
struct user;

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
    struct daemon *daemon;
    struct store *store;
    struct workers *writer;
    struct progress progress;

    struct parcel *open; /* or NULL */
    struct parcels sealed;
    size_t sealed_size;
    bool owes_numbers; /* a query has sealed data, and its batches' numbers are yet to follow */

    struct archive_round round;
    uint64_t rounds_begun;
    bool is_writing;
    bool is_commit_due;
    bool is_upkeep_due;
    struct timer commit_timer;
    struct timer upkeep_timer;
    TAILQ_HEAD(, archive_waiter) waiters;

    /* For status. */
    char failure[256]; /* why the last write failed, or "" */
    int64_t oldest_ns; /* 0 when nothing is stored */
};

/* Opens the store and restores the daemon's runs from it, and from `carried` unless that is NULL.
 */
bool archive_open(struct archive *archive, struct daemon *daemon, const struct parcel *carried,
                  struct error *error);

/* Stops the writer, and writes what is left. If that fails, the error says whose it was. */
bool archive_finish(struct archive *archive, struct error *error);

/* Call once no worker is reading. */
void archive_close(struct archive *archive);

/* The open parcel, which will be stored soon. NULL when out of memory. */
struct parcel *archive_parcel(struct archive *archive);

void archive_commit_within(struct archive *archive, int64_t delay_ns);

/* Bytes on disk, with the modules. Any thread may call. */
uint64_t archive_size(const struct archive *archive);

size_t archive_unstored_size(const struct archive *archive);

/* Whether some of a run is not stored yet. */
bool archive_lacks(const struct archive *archive, const struct run *run);

/* How far back the data goes, stored or not. 0 if there is none. */
int64_t archive_oldest_ns(const struct archive *archive);

/* Whether this user's next batch can be kept. If not, it is to be counted as lost. */
bool archive_has_room(const struct archive *archive, const struct user *user);

/* For a query: include each of its runs, and the snapshot has all of them that the store may lack.
 * Both are false when out of memory. */
bool archive_include(struct archive *archive, struct run *run);
bool archive_snapshot(struct archive *archive, struct parcels *parcels);

/* Calls back once everything so far has been stored, or writing has failed. */
void archive_wait(struct archive *archive, struct archive_waiter *waiter, bool with_upkeep);
void archive_stop_waiting(struct archive *archive, struct archive_waiter *waiter);

#endif
