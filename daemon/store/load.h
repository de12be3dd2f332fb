/* Reads rows back from the store. */
#ifndef DAEMON_STORE_LOAD_H
#define DAEMON_STORE_LOAD_H

#include "daemon/store/db.h"
#include "daemon/store/parcel.h"

/* What a daemon needs to carry on where the last one stopped: the runs, the streams, and the
 * threads that have not ended, each in order of id, and the progress. Catalogs left open are in
 * `closed_catalogs`. The caller releases the parcel. NULL on failure. */
struct parcel *store_load(struct db *db, struct error *error);

/* From `SELECT * FROM threads`. Good until the next row. */
struct thread_row store_thread_row(struct db *db, sqlite3_stmt *rows);

typedef bool slice_visitor(void *context, const struct slice_row *row);

/* Visits a catalog's slices that end in a window. They come in order of their ends, and much
 * quicker without their data. False if the visitor was, which ends the walk. */
bool store_slices(struct db *db, int64_t catalog, struct window window, bool with_data,
                  slice_visitor *visit, void *context);

/* The end of a catalog's last slice up to that time, or 0. */
int64_t store_last_slice_ns(struct db *db, int64_t catalog, int64_t ns);

#endif
