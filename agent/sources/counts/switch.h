/* Switches counting on and off in modules built with patchable entries. Runs in the sender, and
 * never while a library is being unloaded. */
#ifndef AGENT_SOURCES_COUNTS_SWITCH_H
#define AGENT_SOURCES_COUNTS_SWITCH_H

#include "agent/modules/module.h"

/* Each returns how many functions are counted now, or -errno with nothing changed. */
long counting_all(void);
long counting_none(void);

/* `ranges` is as in WIRE_OP_COUNT_ONLY. */
long counting_only(const uint64_t *ranges, size_t range_count);

bool counting_has_been_on(void);
bool counting_has_patched(const struct module *module);

/* The agent is detaching, and the patches have gone. */
void counting_forget(void);

/* Finds the libraries that have been loaded since, and after counting_all patches them. Among
 * chosen functions it is for the daemon to name theirs. */
void counting_catch_up(void);

/* It has been unloaded. */
void counting_forget_module(struct module *module);

#endif
