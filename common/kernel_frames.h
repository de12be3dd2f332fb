/* What the agent, the daemon and gprofctl agree on about kernel frames. Safe everywhere. */
#ifndef COMMON_KERNEL_FRAMES_H
#define COMMON_KERNEL_FRAMES_H

#include <errno.h>
#include <linux/perf_event.h>

/* Stands for an errno where perf_event_open was not tried. A filter cannot be read once it is
 * installed, and many kill for that call. */
enum { KERNEL_FRAMES_UNDER_SECCOMP = ECANCELED };

/* Fills in a zeroed structure. It is a timer, so it needs no hardware counter. */
static inline void kernel_frames_describe(struct perf_event_attr *event)
{
    event->type = PERF_TYPE_SOFTWARE;
    event->size = PERF_ATTR_SIZE_VER3;
    event->config = PERF_COUNT_SW_CPU_CLOCK;
}

/* Why there are none, and the cure. NULL if that errno says nothing lasting about the process. */
static inline const char *kernel_frames_refusal(int error)
{
    switch (error) {
    case EACCES:
    case EPERM:
        return "perf_event_open is not permitted: the process needs CAP_PERFMON (CAP_SYS_ADMIN "
               "before Linux 5.8), or sysctl kernel.perf_event_paranoid=1";
    case KERNEL_FRAMES_UNDER_SECCOMP:
        return "a seccomp filter might kill the process for perf_event_open: start it with no "
               "filter, and with CAP_PERFMON or sysctl kernel.perf_event_paranoid=1";
    case ENODEV:
    case ENOENT:
    case EINVAL:
    case EOPNOTSUPP:
        return "this kernel cannot sample with perf_event_open: it needs CONFIG_PERF_EVENTS";
    default:
        return 0;
    }
}

#define KERNEL_NAMES_CURE                                                                          \
    "the process needs /proc/kallsyms, CAP_SYSLOG, and sysctl kernel.kptr_restrict below 2"

#endif
