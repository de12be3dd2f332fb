/* The stored form of a catalog: chunks, each with the entries added since the one before. */
#ifndef DAEMON_ENCODING_CHUNK_H
#define DAEMON_ENCODING_CHUNK_H

#include "daemon/encoding/catalog.h"
#include "lib/base/error.h"

/* A catalog as read back, with every reference checked. A zeroed one is empty. */
struct catalog_copy {
    struct pool texts;
    ARRAY(struct catalog_module) modules;
    ARRAY(struct catalog_location) locations;
    ARRAY(struct profile_stack) nodes;
    ARRAY(struct catalog_thread) threads;
    ARRAY(struct series) series;
};

bool chunk_is_due(const struct catalog *catalog);

/* Encodes what is new. Once the chunk is safe, call chunk_mark_written. */
void chunk_encode(const struct catalog *catalog, struct buffer *out);
void chunk_mark_written(struct catalog *catalog);

/* Appends a chunk's entries. A damaged one is an ERROR_BAD_FILE, and spoils the copy. */
bool chunk_decode(struct catalog_copy *copy, const void *bytes, size_t size, struct error *error);

void catalog_copy_free(struct catalog_copy *copy);

#endif
