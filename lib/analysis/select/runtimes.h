/* What each JIT compiler needs before it names its code in perf's map file. */
#ifndef LIB_ANALYSIS_SELECT_RUNTIMES_H
#define LIB_ANALYSIS_SELECT_RUNTIMES_H

#include "lib/profile/profile.h"

/* A sentence or two for the runtime that the profile's modules show, or NULL if they show none. */
const char *runtime_map_cure(const struct profile *profile);

#endif
