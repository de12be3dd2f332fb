/* What a seccomp filter would do to the agent's system calls. Safe everywhere. */
#ifndef COMMON_SECCOMP_H
#define COMMON_SECCOMP_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum seccomp_outcome { SECCOMP_ALLOWS, SECCOMP_FAILS, SECCOMP_KILLS };

enum seccomp_group {
    SECCOMP_HOST_THREAD_CALLS,
    SECCOMP_SENDER_CALLS,
    SECCOMP_SPOOL_CALLS,
    SECCOMP_UNLOCKING_CALLS,
    SECCOMP_PATCHING_CALLS,
    SECCOMP_ATTACHED_CALLS, /* of an agent that was attached */
    SECCOMP_LOADING_CALLS,  /* the rest of those that attaching and its options lead to */
    SECCOMP_GROUP_COUNT,
};

/* Over all arguments to that call. A filter that is not understood is taken to kill. */
enum seccomp_outcome seccomp_worst_outcome(const struct sock_filter *filter, size_t length,
                                           uint32_t number);

/* The first call of the group for which the filter may kill or trap, or -1. */
long seccomp_find_fatal_call(const struct sock_filter *filter, size_t length,
                             enum seccomp_group group);

#endif
