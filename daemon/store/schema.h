/* The store's tables, and the steps from each version of them to the next. */
#ifndef DAEMON_STORE_SCHEMA_H
#define DAEMON_STORE_SCHEMA_H

#include "daemon/store/db.h"

/* The version that this release writes. */
int64_t schema_version(void);

/* Takes a store from an older version, or from 0 if it is new, in one transaction. */
bool schema_migrate(struct db *db, int64_t from_version, struct error *error);

#endif
