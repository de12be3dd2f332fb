/* Goes through the host's private memory in the order of its addresses. Runs in the sender. */
#include "agent/patch/saved_places.h"

#include "agent/patch/text.h"
#include "agent/patch/written_pages.h"

enum {
    PAGES_READ_AT_ONCE = 64,
    MOST_PAGES_FROM_DISK = (256 << 20) / PATCH_PAGE,
    MOST_LISTED_PAGES = 1 << 30, /* a sanitizer reserves more */
    MOST_FAILURES = 3,           /* one may only mean that the host has unmapped something */
    GLIBC_SIGNAL = 32,
    OWN_SIGNAL = 33,
};

struct buffers {
    struct written_pages pages;
    uint64_t words[PAGES_READ_AT_ONCE * (PATCH_PAGE / sizeof(uint64_t))];
};

static struct {
    struct place_search *search;
    struct buffers *buffers;
    int64_t length_ns;
    int64_t deadline; /* 0 while the list of mappings is short of where the last slice ended */
    bool is_over;
} slice;

/* Samples leave frames behind on every stack, and nothing returns through those later. In the
 * kernel's frame the signal's number and code lie at this distance from the interrupted place. */
static bool is_in_sample_frame(const uint64_t *word, const uint64_t *end)
{
    enum { NUMBER = 17, CODE = 18 };
    return end - word > CODE && word[NUMBER] == OWN_SIGNAL && (int32_t)word[CODE] == SI_TIMER;
}

static bool is_hopeless(const struct place_search *search)
{
    return search->failures >= MOST_FAILURES || search->listed_pages > MOST_LISTED_PAGES ||
           search->pages_from_disk > MOST_PAGES_FROM_DISK;
}

static void fail(void)
{
    slice.search->failures++;
    slice.is_over = true;
}

static void pass_pages(size_t count)
{
    slice.search->next += count * PATCH_PAGE;
    slice.search->listed_pages += count;
    slice.search->failures = 0;
    slice.is_over = sys_now() >= slice.deadline || is_hopeless(slice.search);
}

static void search_pages(size_t count, enum page_state state)
{
    struct place_search *search = slice.search;
    uint64_t *word = slice.buffers->words;
    if (!written_pages_read(&slice.buffers->pages, word, search->next, count * PATCH_PAGE)) {
        fail();
        return;
    }
    uintptr_t start = search->code.start, span = search->code.end - start;
    for (const uint64_t *end = word + count * PATCH_PAGE / sizeof *word; word < end; word++)
        if (*word - start < span && !is_in_sample_frame(word, end))
            search->visit(*word);
    search->pages_from_disk += state == PAGE_MAY_BE_ON_DISK ? count : 0;
    pass_pages(count);
}

static void search_written_pages(const struct mapping *mapping, size_t count)
{
    const uint8_t *states = slice.buffers->pages.states;
    if (!written_pages_list(&slice.buffers->pages, mapping, slice.search->next, count))
        fail();
    for (size_t at = 0, run; at < count && !slice.is_over; at += run) {
        size_t most = states[at] == PAGE_UNWRITTEN ? count : PAGES_READ_AT_ONCE;
        for (run = 1; at + run < count && run < most && states[at + run] == states[at];)
            run++;
        if (states[at] == PAGE_UNWRITTEN)
            pass_pages(run);
        else
            search_pages(run, states[at]);
    }
}

static void search_mapping(const struct mapping *mapping)
{
    uintptr_t *next = &slice.search->next;
    if (slice.is_over || mapping->end <= *next)
        return;
    *next = GREATER(*next, mapping->start);
    if (!slice.deadline)
        slice.deadline = sys_now() + slice.length_ns;
    while (*next < mapping->end && !slice.is_over) {
        struct address_range own;
        own_memory_after(*next, &own);
        size_t count = (LESSER(mapping->end, own.start) - *next) / PATCH_PAGE;
        if (own.start <= *next || !count)
            *next = (own.end + PATCH_PAGE - 1) / PATCH_PAGE * PATCH_PAGE;
        else
            search_written_pages(mapping, LESSER(count, PAGES_LISTED_AT_ONCE));
    }
}

enum search_outcome saved_places_search(struct place_search *search, int64_t slice_ns)
{
    bytes_zero(&slice, sizeof slice);
    slice.search = search;
    slice.length_ns = slice_ns;
    if (!(slice.buffers = sys_map_uninherited(sizeof *slice.buffers)))
        return SEARCH_HAS_FAILED;
    bool could_look =
        written_pages_open(&slice.buffers->pages) && maps_visit_private(search_mapping);
    written_pages_close(&slice.buffers->pages);
    sys_unmap(slice.buffers, sizeof *slice.buffers);
    if (!could_look || is_hopeless(search))
        return SEARCH_HAS_FAILED;
    return slice.is_over ? SEARCH_GOES_ON : SEARCH_IS_DONE;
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
