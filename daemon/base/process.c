/* Looks at other processes, in ways that work whoever owns them. */
#include "daemon/base/process.h"

#include <poll.h>
#include <signal.h>

#include "common/kernel.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"

bool process_has_exited(pid_t pid)
{
    if (pid <= 0)
        return false;
    /* Unlike kill, a pidfd tells a zombie from the living. */
    AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd >= 0)
        return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
    return (kill(pid, 0) != 0 && errno == ESRCH) || process_state(pid) == 'Z';
}

int64_t process_cpu_ns(pid_t pid)
{
    /* The kernel's encoding. clock_getcpuclockid would cost a second system call. */
    enum { CLOCK_KIND_BITS = 3, CLOCK_EXACT = 2 };
    clockid_t clock = (clockid_t)(~(unsigned)pid << CLOCK_KIND_BITS | CLOCK_EXACT);
    struct timespec used;
    return pid > 0 && clock_gettime(clock, &used) == 0 ? used.tv_sec * SECOND + used.tv_nsec : -1;
}
