/* Writes to a module's code while threads run it. Only the sender uses this. */
#ifndef AGENT_PATCH_TEXT_H
#define AGENT_PATCH_TEXT_H

#include "agent/modules/module.h"

enum { PATCH_PAGE = 4096 };

struct text_pages {
    uintptr_t start; /* of the first executable segment, and the end of the last */
    uintptr_t end;
    uint8_t *states; /* one for each page */
    bool is_open;
};

static inline bool segment_is_code(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && segment->p_memsz;
}

/* False if the module has no code, or when out of memory. */
bool text_find(struct text_pages *text, const struct module *module,
               const struct elf_headers *headers);
void text_release(struct text_pages *text);

/* Whether some bytes begin and end in its pages of code. */
bool text_holds(const struct text_pages *text, uintptr_t address, size_t size);

/* Makes it writable, or returns -errno. Either way, close it. */
int text_open(struct text_pages *text);
void text_close(struct text_pages *text);

/* Up to eight bytes, as a little-endian number. */
uint64_t text_read(uintptr_t address, size_t size);

/* Replaces them if they are as expected. Those that lie in one cache line change together. */
bool text_replace(uintptr_t address, size_t size, uint64_t expected, uint64_t wanted);

/* Returns 0, -EPERM or -ENOTSUP. Afterwards text_synchronize makes every CPU drop the instructions
 * that it has fetched. */
int text_prepare_synchronizing(void);
void text_synchronize(void);

/* Any thread. Makes every later commit fail, unless one has begun already: then it returns false.
 */
bool text_forbid(void);

#endif
