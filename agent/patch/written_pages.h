/* Finds and reads the pages that the host has written, without making any private or resident. Only
 * the sender uses this. */
#ifndef AGENT_PATCH_WRITTEN_PAGES_H
#define AGENT_PATCH_WRITTEN_PAGES_H

#include "agent/modules/maps.h"

enum { PAGES_LISTED_AT_ONCE = 4096 };

enum page_state {
    PAGE_UNWRITTEN,
    PAGE_IN_MEMORY,
    PAGE_MAY_BE_ON_DISK,
};

struct written_pages {
    int memory, page_map; /* negative where /proc refuses them */
    uint64_t entries[PAGES_LISTED_AT_ONCE];
    uint8_t states[PAGES_LISTED_AT_ONCE];
};

/* False if this process cannot tell which pages it has written. Close it either way. */
bool written_pages_open(struct written_pages *pages);
void written_pages_close(struct written_pages *pages);

/* Sets `states` for that many pages of the mapping. This and the next fail if it has just gone. */
bool written_pages_list(struct written_pages *pages, const struct mapping *mapping, uintptr_t start,
                        size_t count);
bool written_pages_read(const struct written_pages *pages, void *to, uintptr_t start, size_t size);

#endif
