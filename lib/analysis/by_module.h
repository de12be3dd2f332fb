/* A profile's rows by module, in place of by function. */
#ifndef LIB_ANALYSIS_BY_MODULE_H
#define LIB_ANALYSIS_BY_MODULE_H

#include "lib/profile/profile.h"

/* Makes `grouped` the same profile with one function for each module's path, whose name is that
 * path. Markers such as [unsampled] stay as they are. It borrows all else from `profile`, so only
 * read it, and release it with by_module_free whatever the result. False when out of memory. */
bool by_module_build(struct profile *grouped, const struct profile *profile);
void by_module_free(struct profile *grouped);

#endif
