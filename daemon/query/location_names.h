/* Gives a profile's locations the names that catalogs hold for them. It runs on a worker. */
#ifndef DAEMON_QUERY_LOCATION_NAMES_H
#define DAEMON_QUERY_LOCATION_NAMES_H

#include "daemon/encoding/chunk.h"

/* Call it after the catalog's own slices, if any, have been imported. */
void location_names_add(struct profile *profile, const struct catalog_copy *catalog);

/* Whether some location could have a name and has none. */
bool location_names_are_missing(const struct profile *profile);

#endif
