/* Searches the host's memory for addresses of code, as a scheduler keeps of the tasks that it has
 * interrupted. Only the sender uses this. */
#ifndef AGENT_PATCH_SAVED_PLACES_H
#define AGENT_PATCH_SAVED_PLACES_H

#include "agent/base/own_memory.h"

/* It holds no resource between its slices. Set the first two, and zero the rest. */
struct place_search {
    struct address_range code;
    void (*visit)(uintptr_t place); /* gets each written word whose value lies in `code` */

    uintptr_t next;
    size_t listed_pages, pages_from_disk;
    unsigned failures; /* at `next` */
};

enum search_outcome { SEARCH_GOES_ON, SEARCH_IS_DONE, SEARCH_HAS_FAILED };

/* Goes on for about that long. */
enum search_outcome saved_places_search(struct place_search *search, int64_t slice_ns);

/* Whether the host handles a signal by which it could preempt tasks of its own. */
bool saved_places_may_exist(void);

#endif
