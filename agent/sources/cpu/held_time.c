/* Reads which signals a running thread has blocked. Runs in the sender. */
#include "agent/sources/cpu/held_time.h"

#include "agent/base/text.h"
#include "agent/record/tasks.h"
#include "agent/signal/handlers.h"
#include "agent/sources/source.h"

enum { NOTABLE_PARTS = 20, MOST_LOOKS = 256 };

#define WAKE_SIGNAL_BIT (UINT64_C(1) << (WAKE_SIGNAL - 1))

static struct {
    int chosen_tid;
    uint64_t used_ns; /* by all that it was chosen from */
    unsigned looks;   /* lately, like the next */
    unsigned holds;
} state;

void held_time_add_thread(const struct thread *thread)
{
    uint64_t used_ns = (uint64_t)thread->account.used_ns;
    state.used_ns += used_ns;
    if (used_ns && hash_words(&state.used_ns, 1) % state.used_ns < used_ns)
        state.chosen_tid = thread->tid;
}

/* False if the thread is not running, and so has no part in CPU time. */
static bool read_mask(int tid, uint64_t *mask)
{
    static char status[4096];
    tasks_read(tid, "status", status, sizeof status);
    const char *blocked = text_line_after(status, "SigBlk:\t");
    *mask = text_number(&blocked, 16);
    return *text_line_after(status, "State:\t") == 'R';
}

void held_time_review(void)
{
    int tid = state.chosen_tid;
    state.chosen_tid = 0;
    state.used_ns = 0;
    uint64_t mask;
    if (!tid || !handlers_any_held() || !read_mask(tid, &mask))
        return;
    if (++state.looks == MOST_LOOKS) {
        state.looks /= 2;
        state.holds /= 2;
    }
    /* Where glibc or the agent blocks every signal for a moment, the other is blocked too. */
    bool is_held = (mask & (SAMPLE_SIGNAL_BIT | WAKE_SIGNAL_BIT)) == SAMPLE_SIGNAL_BIT;
    if (is_held && ++state.holds * NOTABLE_PARTS >= state.looks)
        batch_add_note("time in its signal handlers with SA_ONSTACK is charged to the code that "
                       "they interrupted, since a sample could overflow their stack. `--kernel` "
                       "samples them");
}
