/* How the agent gets between the host and a few libc functions. Host threads.
 *
 * The shared library defines the name itself and looks up the next definition. The static one
 * relies on the linker's --wrap, for which agent/local.am lists the same names. */
#ifndef AGENT_HOST_WRAP_H
#define AGENT_HOST_WRAP_H

#include "agent/base/sys.h"

#ifdef AGENT_STATIC

#define WRAPPER(name) __wrap_##name
#define REAL(name) __real_##name
#define HAS_REAL(name) true
#define DECLARE_WRAPPER(name) EXPORT __typeof__(name) __wrap_##name

/* Weak, so that a link without those flags still works, with fewer calls seen. */
#define DECLARE_REAL(name) EXPORT __attribute__((weak)) __typeof__(name) __real_##name

#else

struct real_function {
    const char *name;
    void *_Atomic address;
};

/* dlsym takes a lock, so all are looked up at start-up, and here only if needed before that. */
void *real_address(struct real_function *function);

#define WRAPPER(name) wrap_##name
#define REAL(name) (__extension__(__typeof__(name) *) real_address(&real_##name))
#define HAS_REAL(name) (real_##name.address != NULL)
#define DECLARE_WRAPPER(name) EXPORT __typeof__(name) wrap_##name __asm__(#name)
#define DECLARE_REAL(name)                                                                         \
    static struct real_function real_##name                                                        \
        __attribute__((used, section("gprof_agent_real"), aligned(16))) = {#name, NULL}

#endif

#define WRAP(name)                                                                                 \
    DECLARE_REAL(name);                                                                            \
    DECLARE_WRAPPER(name)

#endif
