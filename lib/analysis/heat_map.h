/* Counts a timed function's calls by when they ended and how long they took. */
#ifndef LIB_ANALYSIS_HEAT_MAP_H
#define LIB_ANALYSIS_HEAT_MAP_H

#include <jansson.h>

#include "lib/profile/profile.h"

/* A list of {from, to, from_seconds, up_to_seconds, calls}, with a cell for each of the profile's
 * points and each round step of duration that has calls. NULL when out of memory. */
json_t *heat_map_json(const struct profile *profile, uint32_t function);

#endif
