/* Parts the sender from the host's descriptors. Runs in the sender, but for the first function. */
#include "agent/loop/descriptor_table.h"

#include <sched.h>
#include <time.h>

#include "common/kernel.h"

enum { SMALLEST_TABLE = 64, LARGEST_TABLE = 1 << 30, WORD_BITS = 64, UNSHARE_FIRST = 1 << 1 };

bool descriptor_table_has_close_range(void)
{
    return sys_call(SYS_close_range, UINT32_MAX, UINT32_MAX, 0) == 0;
}

/* select fails for a closed descriptor that the table has room for, and ignores any beyond that.
 * It needs no /proc, and the table is only as large as the highest open descriptor needs. */
static long select_closed(int fd)
{
    size_t words = (size_t)fd / WORD_BITS + 1;
    uint64_t *set = sys_map(words * sizeof *set);
    if (!set)
        return -ENOMEM;
    set[words - 1] = UINT64_C(1) << fd % WORD_BITS;
    long result = sys_call(SYS_pselect6, fd + 1, set, NULL, NULL, &(struct timespec){0}, NULL);
    sys_unmap(set, words * sizeof *set);
    return result;
}

static bool close_copies(void)
{
    for (int fd = 0, last = SMALLEST_TABLE;; last *= 2) {
        while (fd <= last)
            sys_close(fd++);
        long result = select_closed(last);
        if (result != -EBADF || last == LARGEST_TABLE)
            return result == 0;
    }
}

bool descriptor_table_take(enum table_method method)
{
    if (method == TABLE_BY_CLOSE_RANGE)
        return sys_call(SYS_close_range, 0, UINT32_MAX, UNSHARE_FIRST) == 0;
    return (method == TABLE_BY_CLONE || sys_call(SYS_unshare, CLONE_FILES) == 0) && close_copies();
}
