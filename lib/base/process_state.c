/* Reads a process's state from /proc. */
#include "lib/base/process_state.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/cleanup.h"

char process_state(pid_t pid)
{
    char path[32], text[128];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text);
    const char *name_end = size > 0 ? memrchr(text, ')', (size_t)size) : NULL;
    if (!name_end || name_end + 2 >= text + size)
        return 0;
    return name_end[2];
}
