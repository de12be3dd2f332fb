/* Opens code for writing, and changes it atomically. Runs in the sender. */
#include "agent/patch/text.h"

#include <linux/membarrier.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "common/code/survey.h"

enum page_state { PAGE_NOT_CODE, PAGE_CODE, PAGE_OPENED };

enum text_use { USE_UNDECIDED, USE_BEGUN, USE_FORBIDDEN };

static _Atomic enum text_use use;

typedef uint64_t __attribute__((may_alias)) code_word;

static size_t page_of(const struct text_pages *text, uintptr_t address)
{
    return address / PATCH_PAGE - text->start / PATCH_PAGE;
}

static uintptr_t address_of(const struct text_pages *text, size_t page)
{
    return (text->start / PATCH_PAGE + page) * PATCH_PAGE;
}

static size_t page_count(const struct text_pages *text)
{
    return page_of(text, text->end - 1) + 1;
}

bool text_find(struct text_pages *text, const struct module *module,
               const struct elf_headers *headers)
{
    const Elf64_Phdr *segments = headers->segments, *last = segments + headers->file.e_phnum;
    text->start = UINTPTR_MAX;
    for (const Elf64_Phdr *segment = segments; segment < last; segment++) {
        if (segment_is_code(segment)) {
            text->start = LESSER(text->start, module->bias + segment->p_vaddr);
            text->end = GREATER(text->end, module->bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    text->states = text->end > text->start ? sys_map(page_count(text)) : NULL;
    for (const Elf64_Phdr *segment = segments; text->states && segment < last; segment++) {
        uintptr_t start = module->bias + segment->p_vaddr;
        for (size_t page = page_of(text, start);
             segment_is_code(segment) && page <= page_of(text, start + segment->p_memsz - 1);
             page++)
            text->states[page] = PAGE_CODE;
    }
    return text->states != NULL;
}

void text_release(struct text_pages *text)
{
    sys_unmap(text->states, page_count(text));
    text->states = NULL;
}

bool text_holds(const struct text_pages *text, uintptr_t address, size_t size)
{
    return size && address >= text->start && address < text->end && size <= text->end - address &&
           text->states[page_of(text, address)] && text->states[page_of(text, address + size - 1)];
}

/* Whole runs at once, so that the mapping is not left in pieces. Returns the first error. */
static int protect_opened(const struct text_pages *text, int protection)
{
    long failure = 0;
    for (size_t start = 0, end = 0; start < page_count(text); start = end + 1) {
        for (end = start; end < page_count(text) && text->states[end] == PAGE_OPENED;)
            end++;
        long result = end == start ? 0
                                   : sys_call(SYS_mprotect, address_of(text, start),
                                              (end - start) * PATCH_PAGE, protection);
        failure = failure ? failure : result;
    }
    return (int)failure;
}

/* A program that made its own code writable keeps it so. */
int text_open(struct text_pages *text)
{
    text->is_open = true;
    for (size_t page = 0; page < page_count(text); page++) {
        if (text->states[page] == PAGE_NOT_CODE)
            continue;
        if (!sys_is_readable((const void *)address_of(text, page), 1))
            return -EFAULT;
        if (!sys_is_writable(address_of(text, page)))
            text->states[page] = PAGE_OPENED;
    }
    return protect_opened(text, PROT_READ | PROT_WRITE | PROT_EXEC);
}

void text_close(struct text_pages *text)
{
    protect_opened(text, PROT_READ | PROT_EXEC);
    for (size_t page = 0; page < page_count(text); page++)
        if (text->states[page] == PAGE_OPENED)
            text->states[page] = PAGE_CODE;
    text->is_open = false;
}

/* A commit does this several times for each site, so it takes two loads, which may overlap. */
uint64_t text_read(uintptr_t address, size_t size)
{
    typedef uint32_t __attribute__((may_alias, aligned(1))) half_word;
    uint64_t bytes = 0;
    if (size >= sizeof(half_word)) {
        size_t rest = size - sizeof(half_word);
        return *(const half_word *)address | (uint64_t) * (const half_word *)(address + rest)
                                                 << 8 * rest;
    }
    while (size--)
        bytes = bytes << 8 | ((const uint8_t *)address)[size];
    return bytes;
}

/* A locked instruction may be unaligned, as long as it stays within one line. */
__attribute__((no_sanitize("alignment"))) static bool
replace_in_line(uintptr_t address, size_t size, uint64_t expected, uint64_t wanted)
{
    uintptr_t last_word = (address | (CACHE_LINE_SIZE - 1)) + 1 - sizeof(code_word);
    code_word *word = (code_word *)LESSER(address, last_word);
    size_t shift = 8 * (address - (uintptr_t)word);
    uint64_t mask = UINT64_MAX >> (64 - 8 * size) << shift;
    uint64_t old = text_read((uintptr_t)word, sizeof old);
    while (!((old ^ expected << shift) & mask))
        if (__atomic_compare_exchange_n(word, &old, (old & ~mask) | (wanted << shift & mask), false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return true;
    return false;
}

bool text_replace(uintptr_t address, size_t size, uint64_t expected, uint64_t wanted)
{
    size_t first = LESSER(size, CACHE_LINE_SIZE - address % CACHE_LINE_SIZE);
    if (expected == wanted)
        return true;
    return replace_in_line(address, first, expected, wanted) &&
           (first == size || replace_in_line(address + first, size - first, expected >> (8 * first),
                                             wanted >> (8 * first)));
}

/* Whichever comes first holds from then on. */
static bool decide(enum text_use wanted)
{
    enum text_use seen = USE_UNDECIDED;
    return atomic_compare_exchange_strong(&use, &seen, wanted) || seen == wanted;
}

bool text_forbid(void)
{
    return decide(USE_FORBIDDEN);
}

int text_prepare_synchronizing(void)
{
    if (!decide(USE_BEGUN))
        return -EPERM;
    return sys_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) < 0
               ? -ENOTSUP
               : 0;
}

void text_synchronize(void)
{
    sys_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
}
