/* Lets the host's own unwinder step out of stubs and relays, as backtrace() or an exception must
 * when a signal lands in one. Only the sender uses this. */
#ifndef AGENT_PATCH_HOST_UNWINDER_H
#define AGENT_PATCH_HOST_UNWINDER_H

#include <stdbool.h>

/* Hooks the function by which libgcc finds unwind tables, or takes the hook away. glibc has that
 * since 2.35; without it, or if it cannot be patched, the host's unwinder stops at a stub. */
void host_unwinder_follow(bool any_is_patched);

/* Host thread, in a forked child. */
void host_unwinder_after_fork(void);

#endif
