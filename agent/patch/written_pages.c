/* Asks /proc, or after a change of user, when that is refused, mincore and a pipe. process_vm_readv
 * would copy the pages that are shared with a parent. Runs in the sender. */
#include "agent/patch/written_pages.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "agent/base/text.h"
#include "agent/patch/text.h"

static bool uses_proc(const struct written_pages *pages)
{
    return pages->memory >= 0 && pages->page_map >= 0;
}

static bool has_nothing_swapped_out(char *status, size_t size)
{
    sys_read_file(AT_FDCWD, "/proc/thread-self/status", status, size);
    return text_after(text_next_word(text_line_after(status, "VmSwap:")), "0 kB") != NULL;
}

/* mincore passes over a page that is swapped out, and systemd's usual filter kills for it. */
bool written_pages_open(struct written_pages *pages)
{
    pages->memory = sys_open(AT_FDCWD, "/proc/thread-self/mem");
    pages->page_map = sys_open(AT_FDCWD, "/proc/thread-self/pagemap");
    return uses_proc(pages) ||
           (sys_call(SYS_prctl, PR_GET_SECCOMP) == 0 &&
            has_nothing_swapped_out((char *)pages->entries, sizeof pages->entries));
}

void written_pages_close(struct written_pages *pages)
{
    sys_close(pages->memory);
    sys_close(pages->page_map);
}

static enum page_state state_of_entry(uint64_t entry)
{
    enum { IS_A_FILES = 61, IS_SWAPPED = 62, IS_PRESENT = 63 };
    if (entry >> IS_A_FILES & 1)
        return PAGE_UNWRITTEN;
    if (entry >> IS_SWAPPED & 1)
        return PAGE_MAY_BE_ON_DISK;
    return entry >> IS_PRESENT ? PAGE_IN_MEMORY : PAGE_UNWRITTEN;
}

bool written_pages_list(struct written_pages *pages, const struct mapping *mapping, uintptr_t start,
                        size_t count)
{
    if (uses_proc(pages)) {
        size_t size = count * sizeof *pages->entries;
        if (sys_call(SYS_pread64, pages->page_map, pages->entries, size,
                     start / PATCH_PAGE * sizeof *pages->entries) != (long)size)
            return false;
        for (size_t i = 0; i < count; i++)
            pages->states[i] = state_of_entry(pages->entries[i]);
        return true;
    }
    if (sys_call(SYS_mincore, start, count * PATCH_PAGE, pages->states) < 0)
        return false;

    /* Of a file that the user may not write, mincore says that every page is there. */
    enum page_state if_there = mapping->inode ? PAGE_MAY_BE_ON_DISK : PAGE_IN_MEMORY;
    for (size_t i = 0; i < count; i++)
        pages->states[i] = pages->states[i] & 1 ? if_there : PAGE_UNWRITTEN;
    return true;
}

bool written_pages_read(const struct written_pages *pages, void *to, uintptr_t start, size_t size)
{
    return uses_proc(pages) ? sys_call(SYS_pread64, pages->memory, to, size, start) == (long)size
                            : sys_peek_through_pipe(to, start, size);
}
