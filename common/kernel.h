/* What Linux has gained since 4.18, the oldest that we support, for builds against its headers.
 * Every use must cope with a kernel that lacks the call. These numbers are the same on all CPUs. */
#ifndef COMMON_KERNEL_H
#define COMMON_KERNEL_H

#include <sys/syscall.h>

#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_landlock_restrict_self
#define SYS_landlock_restrict_self 446
#endif

#define KERNEL_SECCOMP_RET_USER_NOTIF 0x7fc00000U

#endif
