/* Each thread's counts for the call sites that have stubs. A module's sites are a group, for which
 * a thread gets an array when it first runs one. */
#ifndef AGENT_PATCH_SLOTS_H
#define AGENT_PATCH_SLOTS_H

#include "agent/patch/stubs.h"
#include "agent/record/thread.h"

/* Sender. A group's number, or -1 when all have been used. The survey is borrowed until it is
 * closed. Numbers are not used again, as threads keep their arrays. */
int slots_open_group(const struct survey *survey);
void slots_close_group(int group);

/* Where a thread's pointer to a group's counts lies, from its thread pointer. */
int32_t slots_thread_offset(int group);

/* Hook, for the stub at that address. If `slots` is NULL it gives the thread some, or else adds the
 * call to slots_lost. Otherwise the stub's count has wrapped, which it notes. Returns where the
 * stub is to add one, which may be a place that nobody reads. */
struct slot *slots_assist(uintptr_t stub, struct slot *slots);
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
