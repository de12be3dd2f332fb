/* Chooses the CPU on which the sender runs next. Runs in the sender. */
#include "agent/sources/cpu/tick_phase.h"

#include <sched.h>
#include <sys/prctl.h>

#include "agent/base/text.h"
#include "agent/record/tasks.h"
#include "agent/settings/settings.h"

enum {
    SHORTEST_ROUND_NS = 100 * NS_PER_MS,
    LEAST_SHIFT_DIVISOR = 400, /* a thread that loses this part of a round needs no help */
    STAT_CPU = 39,
    MASK_WORDS = 16,
};

struct cpu_mask {
    uint64_t words[MASK_WORDS];
};

static struct {
    int64_t reviewed_ns;
    unsigned turn;
    bool is_bound; /* to one CPU, in place of the usual ones */
    struct cpu_mask usual;
} state;

void tick_phase_start(void)
{
    bytes_zero(&state, sizeof state);
}

static bool never_left_its_cpu(const struct thread *thread, int64_t round_ns)
{
    return !settings[SETTING_PAUSED] && thread->account.observed && !thread->account.gone &&
           thread->account.used_ns > round_ns - round_ns / LEAST_SHIFT_DIVISOR;
}

/* Several such threads take turns. 0 if there is none. */
static int next_thread_in_step(int64_t round_ns)
{
    unsigned count = 0;
    THREADS_EACH (thread)
        count += never_left_its_cpu(thread, round_ns);
    unsigned skipped = count ? state.turn++ % count : 0;
    THREADS_EACH (thread)
        if (never_left_its_cpu(thread, round_ns) && skipped-- == 0)
            return thread->tid;
    return 0;
}

/* False for a thread with a real-time policy, which would starve the sender. */
static bool read_cpu(int tid, uint64_t *cpu)
{
    char stat[1024];
    tasks_read(tid, "stat", stat, sizeof stat);
    const char *field = tasks_stat_field(stat, STAT_CPU);
    const char *policy = text_next_word(text_next_word(field));
    *cpu = text_number(&field, 10);
    return *policy == '0' + SCHED_OTHER && *cpu < MASK_WORDS * UINT64_C(64);
}

/* Whoever pins a thread to one CPU wants it left alone there. */
static bool may_share_cpu(int tid, struct cpu_mask *allowed, struct cpu_mask *only)
{
    uint64_t cpu;
    bytes_zero(allowed, sizeof *allowed);
    bytes_zero(only, sizeof *only);
    if (!read_cpu(tid, &cpu) || sys_call(SYS_sched_getaffinity, tid, sizeof *allowed, allowed) < 0)
        return false;
    only->words[cpu / 64] = UINT64_C(1) << cpu % 64;
    return !bytes_equal(allowed, only, sizeof *only);
}

void tick_phase_review(void)
{
    int64_t now = sys_now(), round_ns = now - state.reviewed_ns;
    state.reviewed_ns = now;
    int tid = round_ns >= SHORTEST_ROUND_NS ? next_thread_in_step(round_ns) : 0;
    /* Filters commonly kill for sched_setaffinity. */
    if ((!tid && !state.is_bound) || sys_call(SYS_prctl, PR_GET_SECCOMP) != 0)
        return;

    struct cpu_mask allowed, only;
    if (tid && may_share_cpu(tid, &allowed, &only)) {
        bytes_copy(&state.usual, &allowed, sizeof allowed);
        state.is_bound = true;
        sys_call(SYS_sched_setaffinity, 0, sizeof only, &only);
    } else if (state.is_bound) {
        state.is_bound = false;
        sys_call(SYS_sched_setaffinity, 0, sizeof state.usual, &state.usual);
    }
}
