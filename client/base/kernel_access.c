/* Tries what the agent would, with our own rights. */
#include "client/base/kernel_access.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/kernel_frames.h"

const char *kernel_access_refusal(void)
{
    if (prctl(PR_GET_SECCOMP) > 0)
        return kernel_frames_refusal(KERNEL_FRAMES_UNDER_SECCOMP);
    struct perf_event_attr event = {.disabled = true};
    kernel_frames_describe(&event);
    int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return kernel_frames_refusal(errno == ENOSYS ? ENODEV : errno);
    close(fd);
    return NULL;
}

bool kernel_access_shows_names(void)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return false;
    char line[1024] = "";
    while (fgets(line, sizeof line, symbols) && !strcasestr(line, " t "))
        continue;
    fclose(symbols);
    return strtoull(line, NULL, 16) != 0;
}
