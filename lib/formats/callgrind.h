/* Writes Valgrind's callgrind format, for KCachegrind and callgrind_annotate. */
#ifndef LIB_FORMATS_CALLGRIND_H
#define LIB_FORMATS_CALLGRIND_H

#include "lib/base/buffer.h"
#include "lib/profile/profile.h"

/* Costs are raw amounts of the profile's metric. False when out of memory. */
bool callgrind_write(struct buffer *out, const struct profile *profile);

#endif
