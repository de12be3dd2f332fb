/* Writes pprof's gzipped protocol buffer. Each function is false when out of memory. */
#ifndef LIB_FORMATS_PPROF_H
#define LIB_FORMATS_PPROF_H

#include "lib/base/buffer.h"
#include "lib/profile/profile.h"

/* Everything in the profile. Its metric is the default sample type. */
bool pprof_write(struct buffer *out, const struct profile *profile);

/* Pyroscope refuses a whole profile that is past its limits, which these keep within. */
enum { PPROF_SCRAPE_MAX_SAMPLES = 16000, PPROF_SCRAPE_MAX_SIZE = 2000000 };

/* The profile's own metric and its calls, with label names that Prometheus accepts. Where the
 * limits demand it, the lightest stacks keep only their leaf, under [overflow]. */
bool pprof_write_scrape(struct buffer *out, const struct profile *profile);

/* Makes the inuse types hold the growth. The profile is then good only for writing. */
void pprof_put_growth_for_heap(struct profile *profile);

#endif
