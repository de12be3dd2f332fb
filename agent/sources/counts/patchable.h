/* Switches -fpatchable-function-entry sites between NOPs and a call to the hook, while other
 * threads run through them. One thread calls at a time, usually the sender. */
#ifndef AGENT_SOURCES_COUNTS_PATCHABLE_H
#define AGENT_SOURCES_COUNTS_PATCHABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A loaded module's __patchable_function_entries section. */
struct patch_module {
    const uintptr_t *sites;
    size_t site_count;
    uintptr_t text_start; /* its executable segments; sites outside them are ignored */
    uintptr_t text_end;
    void *trampoline; /* NULL at first; the patcher's own, and kept while the module is loaded */
};

typedef bool patch_filter(uintptr_t function, void *context);

/* Leaves exactly the functions that `wanted` accepts counted. Returns how many those are, or
 * -errno with nothing changed: EACCES or EPERM where code may not be written, and ENOTSUP where
 * the CPU or kernel lacks what this needs.
 *
 * A counted function calls `patch_hook`, which keeps every register but the flags. It takes the
 * caller from 8(%rsp) as __fentry__ does, and the callee to be PATCH_HOOK_OFFSET bytes past the
 * return address at (%rsp). */
long patch_apply(struct patch_module *module, patch_filter *wanted, void *context);

/* Frees the trampoline of a module that has been unloaded. */
void patch_release(struct patch_module *module);

void patch_hook(void);

#endif
