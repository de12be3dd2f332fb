/* What a live run has open: its catalog, and the slice of the current second. Loop only.
 * Functions that return bool are false when out of memory, and may be called again. */
#ifndef DAEMON_RUNS_RECORDING_H
#define DAEMON_RUNS_RECORDING_H

#include "daemon/encoding/slice.h"
#include "daemon/runs/labels.h"
#include "daemon/runs/run.h"

/* Stands for many short-lived threads of one name. */
struct thread_sum {
    struct thread_sum_key {
        char name[WIRE_THREAD_NAME_SIZE];
        uint32_t executable; /* in the catalog's texts */
        uint32_t pid;
    } key;
    int64_t id;
    int64_t started_ns;
    int64_t ended_ns;
};

struct recording {
    int64_t id; /* the catalog's */
    int64_t opened_ns;
    struct catalog catalog;
    size_t charged_size;
    size_t threads_size; /* on disk, of the thread rows that are new since the last chunk */

    struct slice slice;
    struct slice_row row; /* the open slice's; to_ns is 0 when there is none */
    struct window step;

    /* What is capped for each catalog. */
    struct label_counts labels;
    size_t notes;
    size_t ended_threads; /* that have a row of their own */
    TABLE(struct thread_sum) sums;
};

/* Whether the run's next batch can be kept. If not, it is to be counted as lost. */
bool recording_has_room(const struct run *run);

/* The run's recording, ready for a batch that ends at this time and may add this many modules. */
struct recording *recording_for(struct run *run, int64_t end_ns, size_t modules);

/* Call once a batch has been added to the slice. The recording may be gone afterwards. */
void recording_extend(struct run *run, struct window batch, uint64_t cpu_ns);

/* Puts a new or changed thread into the outbox. The run need not have a recording. */
bool recording_add_thread(struct run *run, struct thread_row row);

/* Moves the open slice, and what is new in the catalog, into the outbox. */
bool recording_cut(struct run *run);

/* The same, unless the outbox is full. Call it before a query's outbox_snapshot. */
bool recording_cut_for_query(struct run *run);

/* recording_cut, and then frees the catalog. */
bool recording_close(struct run *run);

void recording_free(struct run *run);

#endif
