/* What the sender and the hooks tell each other. hook.h has the hooks' own entries. */
#ifndef AGENT_SOURCES_HEAP_SAMPLING_H
#define AGENT_SOURCES_HEAP_SAMPLING_H

#include "agent/sources/heap/sites.h"

/* A watch lasts from switching on to switching off. This is its number, or 0 between two. */
extern _Atomic uint32_t sampling_watch;

/* Samples for which there was no room, since the sender last took this. */
extern _Atomic uint64_t sampling_losses;

/* Sender, between watches. Forgets every sampled block. */
void sampling_drop_blocks(void);

/* Sender. The thread that made a site, or NULL if it is gone. */
struct thread *sampling_thread_of(const struct site *site);
void sampling_thread_gone(struct thread *thread);

/* In a forked child, which would otherwise draw the same numbers as its parent. */
void sampling_after_fork(void);

#endif
