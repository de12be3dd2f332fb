/* Reads the host's private memory through /proc, which unlike process_vm_readv leaves the pages
 * that it shares with a parent shared. Runs in the sender. */
#include "agent/patch/saved_places.h"

#include <fcntl.h>

#include "agent/base/text.h"
#include "agent/modules/maps.h"
#include "agent/patch/text.h"

enum {
    PAGES_AT_ONCE = 64,
    ENTRIES_AT_ONCE = 4096,
    MOST_USED_PAGES = (256 << 20) / PATCH_PAGE,
    MOST_MAPPED_PAGES = 256 * MOST_USED_PAGES,
    GLIBC_SIGNAL = 32,
    OWN_SIGNAL = 33,
};

struct buffers {
    uint64_t entries[ENTRIES_AT_ONCE];
    uint64_t words[PAGES_AT_ONCE * (PATCH_PAGE / sizeof(uint64_t))];
};

static struct {
    struct address_range code;
    void (*visit)(uintptr_t place);
    struct buffers *buffers;
    int memory, page_map;
    size_t mapped_pages, used_pages;
    bool failed;
} search;

/* Samples leave frames behind on every stack, and nothing returns through those later. In the
 * kernel's frame the signal's number and code lie at this distance from the interrupted place. */
static bool is_in_sample_frame(const uint64_t *word, const uint64_t *end)
{
    enum { NUMBER = 17, CODE = 18 };
    return end - word > CODE && word[NUMBER] == OWN_SIGNAL && (int32_t)word[CODE] == SI_TIMER;
}

static void search_pages(size_t page, size_t count)
{
    const uint64_t *word = search.buffers->words;
    long size = sys_call(SYS_pread64, search.memory, word, count * PATCH_PAGE, page * PATCH_PAGE);
    search.used_pages += count;
    search.failed |= size != (long)(count * PATCH_PAGE) || search.used_pages > MOST_USED_PAGES;
    uintptr_t start = search.code.start, span = search.code.end - start;
    for (const uint64_t *end = word + GREATER(size, 0) / sizeof *word; word < end; word++)
        if (*word - start < span && !is_in_sample_frame(word, end))
            search.visit(*word);
}

/* Present or swapped out, and not a file's. */
static bool is_written(uint64_t entry)
{
    return entry >> 62 && !(entry >> 61 & 1);
}

static void search_used_pages(size_t first, size_t count)
{
    const uint64_t *entries = search.buffers->entries;
    search.mapped_pages += count;
    search.failed |= search.mapped_pages > MOST_MAPPED_PAGES ||
                     sys_call(SYS_pread64, search.page_map, entries, count * sizeof *entries,
                              first * sizeof *entries) != (long)(count * sizeof *entries);
    for (size_t at = 0, run; at < count && !search.failed; at += GREATER(run, 1)) {
        for (run = 0; at + run < count && run < PAGES_AT_ONCE && is_written(entries[at + run]);)
            run++;
        if (run)
            search_pages(first + at, run);
    }
}

static void search_mapping(const struct mapping *mapping)
{
    for (uintptr_t at = mapping->start; at < mapping->end && !search.failed;) {
        struct address_range own;
        own_memory_after(at, &own);
        if (own.start <= at) {
            at = (own.end + PATCH_PAGE - 1) / PATCH_PAGE * PATCH_PAGE;
            continue;
        }
        size_t count = LESSER((LESSER(mapping->end, own.start) - at) / PATCH_PAGE, ENTRIES_AT_ONCE);
        search_used_pages(at / PATCH_PAGE, count);
        at += GREATER(count, 1) * PATCH_PAGE;
    }
}

/* Spares a large process a search that could not be finished. */
static bool is_small_enough(void)
{
    char line[128];
    sys_read_file(AT_FDCWD, "/proc/thread-self/statm", line, sizeof line);
    const char *resident = text_next_word(line), *shared = text_next_word(resident);
    return text_number(&resident, 10) - text_number(&shared, 10) <= MOST_USED_PAGES;
}

bool saved_places_visit(struct address_range code, void (*visit)(uintptr_t place))
{
    if (!is_small_enough())
        return false;
    bytes_zero(&search, sizeof search);
    search.code = code;
    search.visit = visit;
    search.buffers = sys_map_uninherited(sizeof *search.buffers);
    search.memory = sys_open(AT_FDCWD, "/proc/thread-self/mem");
    search.page_map = sys_open(AT_FDCWD, "/proc/thread-self/pagemap");
    bool is_done = search.buffers && maps_visit_private(search_mapping) && !search.failed;
    sys_close(search.memory);
    sys_close(search.page_map);
    sys_unmap(search.buffers, sizeof *search.buffers);
    return is_done;
}

#define BIT(number) (UINT64_C(1) << ((number)-1))

/* The others tell of a fault, an order to end or reload, a child or the terminal. */
bool saved_places_may_exist(void)
{
    const uint64_t others = BIT(SIGILL) | BIT(SIGABRT) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV) |
                            BIT(SIGPIPE) | BIT(SIGSYS) | BIT(SIGHUP) | BIT(SIGINT) | BIT(SIGQUIT) |
                            BIT(SIGTERM) | BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGTSTP) |
                            BIT(SIGTTIN) | BIT(SIGTTOU) | BIT(SIGWINCH) | BIT(GLIBC_SIGNAL) |
                            BIT(OWN_SIGNAL);
    for (int number = 1; number < NSIG; number++) {
        struct kernel_sigaction action = {0};
        if (!(others & BIT(number)) &&
            (sys_call(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask) < 0 ||
             (uintptr_t)action.handler > (uintptr_t)SIG_IGN))
            return true;
    }
    return false;
}
