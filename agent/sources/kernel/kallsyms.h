/* The kernel's functions, from /proc/kallsyms. Only the sender uses this.
 *
 * The process reads that file with its own rights, and only names leave it. A forked child inherits
 * the table, since reading takes tens of milliseconds. */
#ifndef AGENT_SOURCES_KERNEL_KALLSYMS_H
#define AGENT_SOURCES_KERNEL_KALLSYMS_H

#include "agent/base/sys.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define KERNEL_MODULES_PATH "/proc/modules"

/* Whether the file shows its addresses to this process now. */
bool kallsyms_is_shown(const char *path);

/* Replaces the table, and calls `meanwhile` after each read. False leaves none. */
bool kallsyms_load(const char *path, void (*meanwhile)(void));
bool kallsyms_is_loaded(void);
void kallsyms_free(void);

/* The function that holds an address, or NULL. Good until the table is replaced. */
const char *kallsyms_find(uint64_t address);

/* A number that changes when a module is loaded or unloaded. */
uint64_t kallsyms_digest_modules(const char *path);

#endif
