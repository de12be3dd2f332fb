/* Rows on their way to the store, which takes a list of parcels whole or not at all.
 *
 * The loop fills a parcel and seals it. After that it never changes, and any thread may read it
 * while the loop holds a reference on that thread's behalf. A parcel owns all that its rows point
 * to. */
#ifndef DAEMON_STORE_PARCEL_H
#define DAEMON_STORE_PARCEL_H

#include "daemon/store/rows.h"

/* The last of each kind of number to have been given out. */
struct progress {
    int64_t parcel;
    int64_t run;
    int64_t row;     /* streams, threads and catalogs */
    int64_t lost_ns; /* when the daemon found that another store had taken its own's place; or 0 */
};

struct parcel {
    struct progress progress; /* set by sealing */
    ARRAY(struct run_row) runs;
    ARRAY(struct stream_row) streams;
    ARRAY(struct thread_row) threads;
    ARRAY(struct chunk_row) chunks;
    ARRAY(struct module_row) modules;
    ARRAY(struct slice_row) slices;
    ARRAY(int64_t) closed_catalogs;
    ARRAY(int64_t) forgotten_streams;
    ARRAY(int64_t) forgotten_runs;

    struct pool kept;
    size_t size; /* bytes of memory, roughly */
    unsigned references;
};

/* Holds a reference on each, oldest first. */
struct parcels {
    ARRAY(struct parcel *) list;
};

/* With one reference, or NULL. */
struct parcel *parcel_new(void);
void parcel_release(struct parcel *parcel);

/* Points `text` at the parcel's own copy. False when out of memory. */
bool parcel_keep_text(struct parcel *parcel, const char **text);

/* These copy the row. They are false when out of memory, or when `parcel` is NULL. */
bool parcel_add_run(struct parcel *parcel, struct run_row row);
bool parcel_add_stream(struct parcel *parcel, struct stream_row row);
bool parcel_add_thread(struct parcel *parcel, struct thread_row row);
bool parcel_add_chunk(struct parcel *parcel, struct chunk_row row);
bool parcel_add_slice(struct parcel *parcel, struct slice_row row);

bool parcels_copy(struct parcels *copy, const struct parcels *parcels);
void parcels_free(struct parcels *parcels);

#endif
