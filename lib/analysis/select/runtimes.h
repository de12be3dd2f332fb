/* What each JIT compiler needs before it names its code in perf's map file. */
#ifndef LIB_ANALYSIS_SELECT_RUNTIMES_H
#define LIB_ANALYSIS_SELECT_RUNTIMES_H

#include "lib/profile/profile.h"

/* A sentence or two for the runtime whose program or library this is, or NULL. */
const char *runtime_map_cure_for_file(const char *path);

/* The same, for any of a profile's modules. */
const char *runtime_map_cure(const struct profile *profile);

#endif
