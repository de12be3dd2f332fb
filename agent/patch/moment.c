/* Keeps the host's only thread waiting while a commit relies on that. */
#include "agent/patch/moment.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "agent/base/text.h"

enum { RUNNING, WAITING, HELD };

static _Atomic int host;

static bool change(int from, int to)
{
    return atomic_compare_exchange_strong(&host, &from, to);
}

void moment_begin_start(void)
{
    host = WAITING;
}

void moment_end_start(void)
{
    while (host != RUNNING && !change(WAITING, RUNNING))
        sys_sleep_briefly();
}

/* Another library's constructor may have made threads. The directory has a link for each, for the
 * sender, and two more. */
static bool host_has_one_thread(void)
{
    struct stat status = {0};
    return sys_call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) == 0 &&
           status.st_nlink == 4;
}

enum patch_moment moment_hold(void)
{
    return host == WAITING && host_has_one_thread() && change(WAITING, HELD) ? PATCH_AT_START
                                                                             : PATCH_LIVE;
}

void moment_release(void)
{
    change(HELD, WAITING);
}

bool moment_may_be_debugged(void)
{
    static char status[512];
    sys_read_file(AT_FDCWD, "/proc/self/status", status, sizeof status);
    return !text_after(text_line_after(status, "TracerPid:"), "\t0\n");
}
