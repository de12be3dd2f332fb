/* Each thread's counts for the call sites that have stubs. A module's sites are a group, for which
 * a thread gets an array when it first runs one. */
#ifndef AGENT_PATCH_SLOTS_H
#define AGENT_PATCH_SLOTS_H

#include "agent/record/thread.h"
#include "common/code/survey.h"

/* Sender. A group's number, or -1 when all have been used. The survey is borrowed until it is
 * closed. Numbers are not used again, as threads keep their arrays. */
int slots_open_group(const struct survey *survey);
void slots_close_group(int group);

/* Where a thread's pointer to a group's counts lies, from its thread pointer. */
int32_t slots_thread_offset(int group);

/* Hook: gives the calling thread the counts that the stub at that address lacks. If it cannot, the
 * call is added to slots_lost, and the result is a place that nobody reads. */
uint64_t *slots_provide(uintptr_t stub);
extern _Atomic uint64_t slots_lost;

/* Host thread, when it takes another record: its next counted calls ask again. */
void slots_leave(void);

/* Sender, in a harvest: what each site has gained since the last. The caller is an address inside
 * the call, and the callee an entry. */
typedef void slots_taker(struct thread *thread, uintptr_t caller, uintptr_t callee, uint64_t count);
void slots_harvest(slots_taker *take);

/* Sender, for a thread that is gone or was the parent's. */
void slots_free(struct thread *thread);

#endif
