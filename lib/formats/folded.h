/* Writes folded stacks, "root;...;leaf COUNT" a line, for flamegraph.pl and speedscope. */
#ifndef LIB_FORMATS_FOLDED_H
#define LIB_FORMATS_FOLDED_H

#include "lib/base/buffer.h"
#include "lib/profile/profile.h"

/* Counts are whole periods of the profile's rate, and add up to its total to within half of one.
 * False when out of memory. */
bool folded_write(struct buffer *out, const struct profile *profile);

#endif
