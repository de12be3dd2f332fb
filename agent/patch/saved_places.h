/* Searches the host's memory for addresses of code, as a scheduler keeps of the tasks that it has
 * interrupted. Only the sender uses this. */
#ifndef AGENT_PATCH_SAVED_PLACES_H
#define AGENT_PATCH_SAVED_PLACES_H

#include "agent/base/own_memory.h"

/* Visits each word that the host has written whose value lies in `code`. False if some memory was
 * left out, since there is too much of it or it cannot be read. */
bool saved_places_visit(struct address_range code, void (*visit)(uintptr_t place));

/* Whether the host handles a signal by which it could preempt tasks of its own. */
bool saved_places_may_exist(void);

#endif
