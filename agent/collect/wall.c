/* Samples blocked threads from outside. Runs in the sender. */
#include "agent/collect/wall.h"

#include "agent/base/text.h"
#include "agent/collect/stack.h"
#include "agent/collect/tasks.h"
#include "agent/mode.h"

/* Below the usual limit, so that modules and the socket still get descriptors. */
enum { HIGHEST_HELD_FD = 800 };

static int64_t began_ns, next_look_ns;

/* A look stands for the time since the one before. That is fair because the interval is drawn
 * before anything is known of where the look will land. */
static void plan_next_look(int64_t now)
{
    uint64_t seed[] = {(uint64_t)now, (uint64_t)next_look_ns};
    uint64_t chance = hash_words(seed, LENGTH_OF(seed)) % WALL_INTERVAL_NS;
    next_look_ns = now + WALL_INTERVAL_NS / 2 + (int64_t)chance;
}

int64_t wall_next_look(void)
{
    return next_look_ns;
}

void wall_begin(void)
{
    began_ns = sys_now();
    plan_next_look(began_ns);
    THREADS_EACH (thread)
        thread->account.blocked_depth = 0;
}

void wall_close(struct thread *thread)
{
    sys_close(thread->account.position_fd - 1);
    thread->account.position_fd = 0;
}

/* The file is held open because it cannot be opened after a change of uid. */
static long read_position(struct thread *thread, char *line, size_t capacity)
{
    int fd = thread->account.position_fd - 1;
    if (fd < 0)
        fd = tasks_open(thread->tid, "syscall");
    if (fd < 0)
        return fd;
    long length = sys_call(SYS_pread64, fd, line, capacity - 1, 0);
    thread->account.position_fd = fd + 1;
    if (fd > HIGHEST_HELD_FD)
        wall_close(thread);
    line[GREATER(length, 0)] = '\0';
    return length;
}

/* The line is "running", or ends with the stack pointer and the pc. */
static bool parse_position(const char *line, uintptr_t *sp, uintptr_t *pc)
{
    *sp = *pc = 0;
    for (const char *word = line; *word; word = text_next_word(word)) {
        const char *digits = text_after(word, "0x");
        *sp = *pc;
        *pc = digits ? text_number(&digits, 16) : 0;
    }
    return *sp && *pc;
}

static void report(struct thread *thread, const uint64_t *stack, size_t depth, int64_t ns,
                   uint32_t count)
{
    struct batch_sample sample = {WIRE_METRIC_WALL,
                                  ns,
                                  count,
                                  thread->blocked_labels,
                                  thread->account.blocked_label_words,
                                  stack,
                                  depth};
    if (ns > 0)
        batch_add_sample(thread, &sample);
}

static void report_blocked(struct thread *thread)
{
    struct thread_account *account = &thread->account;
    report(thread, thread->blocked_stack, account->blocked_depth, account->blocked_ns,
           account->blocked_ticks);
    account->blocked_ns = 0;
    account->blocked_ticks = 0;
}

static void locate(struct thread *thread, int64_t cpu_ns)
{
    struct thread_account *account = &thread->account;
    report_blocked(thread);
    account->blocked_depth = 0;
    account->watched_cpu_ns = cpu_ns;
    account->blocked_label_words = labels_pack(&thread->labels, thread->blocked_labels);

    char line[256];
    uintptr_t sp, pc;
    if (read_position(thread, line, sizeof line) < 0) {
        if (sys_clock(thread_clock(thread->tid)) == cpu_ns) {
            thread->blocked_stack[account->blocked_depth++] = WIRE_MARKER_UNSAMPLED;
            batch_add_flag(WIRE_BATCH_WALL_DENIED);
        }
        return;
    }
    if (!parse_position(line, &sp, &pc))
        return;
    struct unwind_result stack = {thread->blocked_stack, WIRE_MAX_DEPTH - 1, 0, false};
    unwind_blocked(pc, sp, &stack);

    /* If it woke meanwhile, only the leaf can be trusted, unless the walk still came out whole. */
    if (!stack.whole && sys_clock(thread_clock(thread->tid)) != cpu_ns)
        stack.depth = 1;
    account->blocked_depth = stack_translate(stack.addresses, stack.depth, stack.whole);
}

static int64_t accounted_until(const struct thread *thread)
{
    return GREATER(GREATER(thread->account.watched_until, began_ns), thread->started_ns);
}

/* Charges the place where the thread was last seen. */
static void charge(struct thread *thread, int64_t until, uint32_t looks)
{
    struct thread_account *account = &thread->account;
    int64_t ns = until - accounted_until(thread);
    if (ns <= 0)
        return;
    account->watched_until = until;
    if (account->blocked_depth) {
        account->blocked_ns += ns;
        account->blocked_ticks += looks;
    } else {
        account->running_ns += ns;
    }
}

static void look_at(struct thread *thread, int64_t now)
{
    struct thread_account *account = &thread->account;
    bool ending = thread->state == THREAD_ENDING;
    int64_t until = ending ? thread->ended_ns : now;
    if (until <= accounted_until(thread))
        return;
    int64_t cpu_ns = ending ? -1 : sys_clock(thread_clock(thread->tid));
    if (cpu_ns >= 0 && (cpu_ns != account->watched_cpu_ns || !account->blocked_depth))
        locate(thread, cpu_ns);
    charge(thread, until, 1);
}

void wall_look(void)
{
    int64_t now = sys_now();
    THREADS_EACH (thread)
        look_at(thread, now);
    plan_next_look(now);
}

void wall_extend(int64_t until)
{
    THREADS_EACH (thread) {
        int64_t looks = (until - accounted_until(thread)) / WALL_INTERVAL_NS;
        if (thread->state == THREAD_RUNNING && thread->account.blocked_depth)
            charge(thread, until, (uint32_t)looks);
    }
}

void wall_share(struct thread *thread, const struct batch_sample *cpu_sample, size_t remaining)
{
    struct batch_sample sample = *cpu_sample;
    sample.metric = WIRE_METRIC_WALL;
    sample.ns = thread->account.running_ns / (int64_t)remaining;
    thread->account.running_ns -= sample.ns;
    if (sample.ns)
        batch_add_sample(thread, &sample);
}

void wall_report(struct thread *thread, bool in_full)
{
    static const uint64_t unsampled = WIRE_MARKER_UNSAMPLED;
    if (in_full && !mode.paused)
        look_at(thread, sys_now());
    report_blocked(thread);
    if (in_full || thread->account.running_ns > NS_PER_SECOND) {
        report(thread, &unsampled, 1, thread->account.running_ns, 0);
        thread->account.running_ns = 0;
    }
}
