/* Puts the names that a batch carries, for code in no file, into its catalog. Loop only. */
#ifndef DAEMON_INGEST_NAMES_H
#define DAEMON_INGEST_NAMES_H

#include <sys/types.h>

#include "daemon/ingest/frames.h"
#include "daemon/ingest/module_map.h"

struct batch_name {
    uint64_t key; /* an address on the wire */
    uint32_t text;
};

/* It lasts for one batch, and the caller frees the table. */
struct batch_names {
    uid_t owner;
    struct module_map *modules; /* bound to the catalog */
    struct catalog *catalog;
    TABLE(struct batch_name) table;
    bool has_unknown_kind;
};

/* Takes a WIRE_NAMED_MODULE or a WIRE_NAME that has been checked. False when out of memory. */
bool batch_names_take(struct batch_names *names, struct frame frame);

#endif
