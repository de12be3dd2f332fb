/* Calls after which a process, or a library in it, can no longer report. Runs on host threads. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/host/wrap.h"
#include "agent/lifecycle/agent.h"
#include "agent/loop/sender.h"
#include "agent/loop/sources.h"
#include "agent/unwind/unwind.h"

WRAP(_exit);
DECLARE_WRAPPER(_Exit);
WRAP(daemon);
WRAP(chroot);
WRAP(dlclose);

void WRAPPER(_exit)(int status)
{
    agent_hand_over(WIRE_BATCH_EXIT);
    REAL(_exit)(status);
    __builtin_unreachable();
}

void WRAPPER(_Exit)(int status)
{
    agent_hand_over(WIRE_BATCH_EXIT);
    REAL(_exit)(status);
    __builtin_unreachable();
}

/* The parent's _exit is internal to libc. */
int WRAPPER(daemon)(int keep_directory, int keep_streams)
{
    agent_hand_over(WIRE_BATCH_EXIT);
    return REAL(daemon)(keep_directory, keep_streams);
}

/* Afterwards the modules' files are out of reach, for this process and its children. */
int WRAPPER(chroot)(const char *path)
{
    agent_hand_over(0);
    return REAL(chroot)(path);
}

/* The library's file is opened before it goes, and its addresses are retired before they can be
 * used again. dlopen is left alone, since a wrapper would change whose RUNPATH it searches. */
int WRAPPER(dlclose)(void *handle)
{
    const struct link_map *library = handle;
    if (!agent_is_active() || !sys_is_readable(library, sizeof *library))
        return REAL(dlclose)(handle);
    sender_request(REQUEST_UNLOAD_BEGIN, (uintptr_t)library->l_ld, REQUEST_LIMIT_MS);
    unwind_begin_unload();
    int result = REAL(dlclose)(handle);
    unwind_end_unload();
    if (agent_is_active())
        sender_request(REQUEST_UNLOAD_END, 0, REQUEST_LIMIT_MS);
    return result;
}

#ifndef AGENT_STATIC
#if __GLIBC_PREREQ(2, 34)
WRAP(_Fork);

/* A fork that runs no handlers. */
pid_t WRAPPER(_Fork)(void)
{
    pid_t child = REAL(_Fork)();
    if (child == 0)
        agent_after_fork();
    return child;
}
#endif

/* Every library's _init calls this if anyone defines it, after relocation and before constructors.
 * A -pg program has its own. */
EXPORT void __gmon_start__(void);

void __gmon_start__(void)
{
    if (sources_follow_libraries() && agent_is_active())
        sender_request(REQUEST_LOADED, 0, REQUEST_LIMIT_MS);
}

/* ASan refuses to start behind a preloaded library, though this one is in none of its ways. */
EXPORT const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
#endif
