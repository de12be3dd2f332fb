/* Leaves the agent's memory out of the host's mlockall. Runs on host threads. */
#include "agent/host/memory_lock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/base/own_memory.h"
#include "agent/base/text.h"
#include "agent/host/wrap.h"

WRAP(mlockall);

#ifndef AGENT_STATIC
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

__attribute__((constructor(101))) static void list_own_library(void)
{
    own_memory_add(__ehdr_start, (uintptr_t)_end - (uintptr_t)__ehdr_start);
}
#endif

static uintptr_t round_to_page(uintptr_t address)
{
    uintptr_t page = sys_page_size();
    return (address + page - 1) & -page;
}

static bool host_alone_fits_limit(void)
{
    char line[32];
    const char *pages = line;
    struct rlimit limit = {0};
    if (sys_read_file(AT_FDCWD, "/proc/thread-self/statm", line, sizeof line) <= 0 ||
        sys_call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit) < 0)
        return false;
    uint64_t size = text_number(&pages, 10) * sys_page_size();
    for (struct address_range ours = {0}; own_memory_after(ours.end, &ours);)
        size -= round_to_page(ours.end) - ours.start;
    return size <= limit.rlim_cur;
}

/* Like mlockall, this passes over memory that cannot be locked or brought in. */
static void lock_hosts_part(uintptr_t start, uintptr_t end, int flags)
{
    while (start < end) {
        struct address_range ours;
        bool any = own_memory_after(start, &ours) && ours.start < end;
        uintptr_t stop = any ? ours.start : end;
        if (stop > start && flags & MCL_ONFAULT)
            sys_call(SYS_mlock2, start, stop - start, MLOCK_ONFAULT);
        else if (stop > start)
            sys_call(SYS_mlock, start, stop - start);
        start = any ? round_to_page(ours.end) : end;
    }
}

static void lock_line(const char *line, int flags)
{
    uintptr_t start = text_number(&line, 16);
    line++;
    lock_hosts_part(start, text_number(&line, 16), flags);
}

/* Only the start of each line is kept, which has its addresses. */
static void lock_each_mapping(int maps, int flags)
{
    char text[512] = {0}, line[40] = {0};
    size_t length = 0;
    for (long got; (got = sys_call(SYS_read, maps, text, sizeof text)) > 0;) {
        for (long i = 0; i < got; i++) {
            if (length < sizeof line - 1)
                line[length++] = text[i];
            if (text[i] == '\n') {
                lock_line(line, flags);
                length = 0;
            }
        }
    }
}

/* The kernel refuses MCL_CURRENT if the whole address space, ours included, is over the limit. */
static bool lock_piecemeal(int flags)
{
    int maps = host_alone_fits_limit() ? sys_open(AT_FDCWD, "/proc/thread-self/maps") : -1;
    if (maps < 0)
        return false;
    if (flags & MCL_FUTURE)
        sys_call(SYS_mlockall, flags & ~MCL_CURRENT);
    else
        sys_call(SYS_munlockall); /* the only other way to end an earlier MCL_FUTURE */
    lock_each_mapping(maps, flags);
    sys_close(maps);
    return true;
}

int memory_lock_conclude(int flags, int result)
{
    if (result == 0)
        own_memory_unlock();
    else if (errno == ENOMEM && !own_memory_stays_locked && lock_piecemeal(flags))
        result = 0;
    return result;
}

int WRAPPER(mlockall)(int flags)
{
    return memory_lock_conclude(flags, REAL(mlockall)(flags));
}
