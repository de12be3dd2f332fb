/* Reads back what a daemon needs to carry on where the last one stopped. */
#ifndef DAEMON_STORE_LOAD_H
#define DAEMON_STORE_LOAD_H

#include "daemon/store/db.h"
#include "daemon/store/parcel.h"

/* The runs, the streams, and the threads that have not ended, each in order of id, and the
 * progress. Catalogs left open are in `closed_catalogs`. The caller releases the parcel. NULL on
 * failure. */
struct parcel *store_load(struct db *db, struct error *error);

/* From `SELECT * FROM threads`. Good until the next row. */
struct thread_row store_thread_row(struct db *db, sqlite3_stmt *rows);

#endif
