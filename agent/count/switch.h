/* Switches counting on and off in modules built with patchable entries. Runs in the sender, and
 * never while a library is being unloaded. */
#ifndef AGENT_COUNT_SWITCH_H
#define AGENT_COUNT_SWITCH_H

#include "agent/base/sys.h"

/* Each returns how many functions are counted now, or -errno with nothing changed. */
long counting_all(void);
long counting_none(void);

/* `ranges` is as in WIRE_OP_COUNT_ONLY. */
long counting_only(const uint64_t *ranges, size_t range_count);

/* Patches the libraries that have been loaded since counting_all. */
void counting_catch_up(void);

#endif
