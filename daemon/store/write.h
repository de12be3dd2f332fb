/* Puts parcels into the store. */
#ifndef DAEMON_STORE_WRITE_H
#define DAEMON_STORE_WRITE_H

#include "daemon/store/db.h"
#include "daemon/store/parcel.h"

/* In one transaction. Parcels that the store has are skipped, so trying again is always safe. */
bool store_write(struct db *db, const struct parcels *parcels, struct error *error);

/* The next two are parts of a transaction. */
void store_insert_slice(struct db *db, const struct slice_row *row, int tier);
void store_delete_catalog(struct db *db, int64_t catalog);

#endif
