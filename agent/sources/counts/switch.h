/* Switches counting on and off, by patching. Runs in the sender, and never while a library is being
 * unloaded. */
#ifndef AGENT_SOURCES_COUNTS_SWITCH_H
#define AGENT_SOURCES_COUNTS_SWITCH_H

#include "agent/modules/module.h"
#include "agent/sources/counts/coverage.h"

/* Each returns how many functions are counted now, or -errno with none counted. The usual ones are
 * those of the modules that were built for counting, or if there are none of the executable.
 * `ranges` is as in WIRE_OP_COUNT_ONLY. */
long counting_usual(void);
long counting_only(const uint64_t *ranges, size_t range_count);
long counting_none(bool awaits_a_match);

/* What the last of those came to. */
struct coverage counting_coverage(void);

bool counting_has_been_on(void);
bool counting_has_patched(const struct module *module);

/* Any thread. Whether a new library must be announced before it runs. */
bool counting_follows_libraries(void);

/* Finds the libraries that have been loaded since, and after counting_usual patches those that
 * were built for it. Among chosen functions it is for the daemon to name theirs, and the
 * result is whether there are any that it has yet to see. */
bool counting_catch_up(bool have_they_run);

/* It has been unloaded. */
void counting_forget_module(struct module *module);

/* The agent is detaching, and the patches have gone. */
void counting_forget(void);

#endif
