/* The body of a saved file, as it is before compression: numbered sections of records.
 *
 * A section is its number, its size in bytes, and its records. Every number is a varint. An id that
 * may be absent is stored plus one, and a signed number has its sign in the lowest bit. A section
 * refers only to earlier ones, and they come in the order below. Those from SAVED_FIRST_OPTIONAL on
 * may be missing, and are left out when empty. Readers skip sections that they do not know, so a
 * release may append some; any other change needs a new version. */
#ifndef LIB_SAVED_BODY_H
#define LIB_SAVED_BODY_H

#include "lib/base/buffer.h"
#include "lib/base/reader.h"
#include "lib/profile/profile.h"

enum saved_section {
    SAVED_STRINGS = 1,
    SAVED_SUMMARY = 2,
    SAVED_NOTES = 3,
    SAVED_LABEL_SETS = 4,
    SAVED_MODULES = 5,
    SAVED_FUNCTIONS = 6,
    SAVED_LOCATIONS = 7,
    SAVED_STACKS = 8,
    SAVED_THREADS = 9,
    SAVED_SAMPLES = 10,
    SAVED_ARCS = 11,
    SAVED_BLOCKS = 12,
    SAVED_BLOCK_LINES = 13,
    SAVED_FIRST_OPTIONAL = 14,
    SAVED_ADDED_SAMPLES = 14, /* those of metrics from FIRST_ADDED_METRIC on */
    SAVED_ADDED_METRIC = 15,  /* the profile's own, if it is one of those */
    SAVED_THREAD_DETAILS = 16,
    SAVED_POINT_ENDS = 17,
    SAVED_MOMENTS = 18,
    SAVED_MODULE_FACTS = 19,
    SAVED_HEAP = 20,
    SAVED_RESIDENT = 21,
    SAVED_SECTION_END
};

/* Above a module's flags is its kind. */
enum {
    SAVED_EXECUTABLE = 1 << 0,
    SAVED_HOOKED = 1 << 1,
    SAVED_PATCHABLE = 1 << 2,
    SAVED_LACKS_NAMES = 1 << 3,
    SAVED_STALE_DEBUG_FILE = 1 << 4,
    SAVED_GO = 1 << 5,
    SAVED_KIND_SHIFT = 8
};

/* Above a function's flags are its `counted_parts`. */
enum { SAVED_LOCAL = 1 << 0, SAVED_COUNTED = 1 << 1, SAVED_PARTS_SHIFT = 8 };

/* Sets out->failed when out of memory. */
void saved_write_body(struct buffer *out, const struct profile *profile);

/* Fills a new profile. NULL if all is well, else the part of the body that is wrong, unless
 * profile->failed says that memory ran out. */
const char *saved_read_body(struct reader *body, struct profile *profile);

#endif
