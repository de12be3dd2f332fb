/* Which module lies where. Only the sender uses this, but for the first and last calls. */
#ifndef AGENT_MODULES_MODULES_H
#define AGENT_MODULES_MODULES_H

#include "agent/modules/module.h"

#define MODULES_EACH(item)                                                                         \
    for (struct module * (item) = modules_first(); (item); (item) = (item)->next)

/* Host thread, at start-up. The sender will call `unloaded` for each module that it finds gone. */
void modules_init(void (*unloaded)(struct module *));

/* Every module of this stream, loaded or not. Entries are never freed. */
struct module *modules_first(void);
struct module *modules_executable(void);

/* Adds the modules that have been mapped, and opens the files that are not open. */
void modules_scan(void);

/* A round of collecting is bracketed by these. A module that was gone at the beginning keeps its
 * addresses until the end, since what it did last has yet to be read. */
void modules_begin_round(void);
void modules_end_round(uint64_t batch);

/* NULL for code in no module. Looks for new modules if need be. */
struct module *modules_find(uintptr_t address);

/* Whether the loader has finished with it, so that it is relocated and will not vanish unseen. */
bool modules_is_settled(const struct module *module);

/* A host thread is in dlclose, of the library that holds this address. */
void modules_begin_dlclose(uintptr_t address);
void modules_end_dlclose(void);

/* When the latest dlclose began, by sys_now, or 0 if none is running. While one is, no module's
 * code may be read or written. */
int64_t modules_dlclose_began(void);

/* The address as it travels, or WIRE_MARKER_UNKNOWN. */
static inline uint64_t module_address(const struct module *module, uintptr_t address)
{
    return module ? WIRE_ADDRESS(module->wire.id, WIRE_ADDRESS_OFFSET(address - module->bias))
                  : WIRE_MARKER_UNKNOWN;
}

/* In a forked child, which keeps the list: after chroot it could not make one. Opening and sending
 * every file again would be most of the cost of a fork, so it relies on what its parent sent. */
void modules_after_fork(void);

/* Whether that covers every loaded module, so that no scan is needed to begin with. */
bool modules_are_inherited(void);

/* Stops relying on it: those modules are opened, and will be sent with their files. */
void modules_open_inherited(void);

#endif
