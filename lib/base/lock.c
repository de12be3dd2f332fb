/* Takes locks with flock, and finds their holders in /proc/locks. */
#include "lib/base/lock.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/base/cleanup.h"

enum { ATTEMPTS = 300, PAUSE_MICROSECONDS = 10000 };

bool lock_at_once(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

bool lock_with_retries(int fd)
{
    for (int attempt = 0; !lock_at_once(fd); attempt++) {
        if (attempt == ATTEMPTS)
            return false;
        usleep(PAUSE_MICROSECONDS);
    }
    return true;
}

/* A line is like "1: FLOCK  ADVISORY  WRITE 4242 fe:01:1337 0 EOF". On btrfs and overlays its
 * device is not the one that stat gives, so the inode alone will do if nothing else has it. */
pid_t lock_holder(int fd)
{
    struct stat status;
    FILE *locks = fstat(fd, &status) == 0 ? fopen("/proc/locks", "re") : NULL;
    if (!locks)
        return 0;
    char line[256], pid[16], device[32], inode[32], our_device[32], our_inode[32];
    snprintf(our_device, sizeof our_device, "%02x:%02x:", major(status.st_dev),
             minor(status.st_dev));
    snprintf(our_inode, sizeof our_inode, "%llu", (unsigned long long)status.st_ino);
    long holder = 0, matches = 0;
    for (bool is_exact = false; !is_exact && fgets(line, sizeof line, locks);) {
        if (sscanf(line, "%*s FLOCK %*s WRITE %15s %31s", pid, device) != 2 ||
            sscanf(device, "%*[^:]:%*[^:]:%31s", inode) != 1 || strcmp(inode, our_inode) != 0)
            continue;
        is_exact = !strncmp(device, our_device, strlen(our_device));
        holder = is_exact || !matches++ ? strtol(pid, NULL, 10) : 0;
    }
    fclose(locks);
    return holder > 0 ? (pid_t)holder : 0;
}

struct short_text lock_holder_text(pid_t pid)
{
    struct short_text result = {""};
    if (pid)
        snprintf(result.text, sizeof result.text, " (pid %d)", (int)pid);
    return result;
}
