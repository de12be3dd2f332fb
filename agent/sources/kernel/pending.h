/* Samples that have been unwound, and wait for the next harvest. Only the sender uses this. */
#ifndef AGENT_SOURCES_KERNEL_PENDING_H
#define AGENT_SOURCES_KERNEL_PENDING_H

#include "agent/sources/kernel/event.h"
#include "agent/sources/source.h"

/* Starts a stream's, forgetting a parent's. */
void pending_start(void);
void pending_free(void);

/* False if the thread's stack went on beyond the sample's copy of it. */
bool pending_add(struct thread *thread, const struct event_sample *sample, int64_t period_ns,
                 const uint64_t *labels, size_t label_words);

/* Replaces every kernel address by its name, as far as names are known now. */
void pending_name_all(void);

/* Charges those that are there now. Any that `meanwhile` adds stay, since the harvest's reading of
 * the clocks does not cover them. */
void pending_report(enum harvest_kind kind, void (*meanwhile)(void));

#endif
