/* Shares out the entries that may be kept. Runs in the hook. */
#include "agent/sources/latency/kept_entries.h"

/* A call whose first choice of entry is another thread's takes the slow path. */
enum { MOST_KEPT = OPEN_CALLS / 16 };

static _Atomic unsigned kept_count;

static bool take_one_more(void)
{
    unsigned count = kept_count;
    return count < MOST_KEPT && atomic_compare_exchange_strong(&kept_count, &count, count + 1);
}

/* False while a call is in it. One whose call never returned is kept no longer. */
static bool give_up(struct open_call *call, const struct thread *thread)
{
    uint64_t idle = CALL_KEPT;
    return !(call->state & CALL_KEPT) || call->thread != thread ||
           atomic_compare_exchange_strong(&call->state, &idle, 0);
}

void kept_entries_offer(struct kept_entries *kept, struct open_call *call)
{
    if (!atomic_exchange(&kept->may_add, false))
        return;
    struct open_call **oldest = &kept->each[kept->oldest++ % KEPT_BY_A_THREAD];
    if (*oldest ? give_up(*oldest, call->thread) : take_one_more()) {
        *oldest = call;
        call->state |= CALL_KEPT;
    }
}

void kept_entries_forget_all(void)
{
    kept_count = 0;
}
