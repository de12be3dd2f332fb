/* Samples blocked threads from outside. Runs in the sender, but for `start`. */
#include "agent/sources/wall/wall.h"

#include "agent/record/position.h"
#include "agent/record/stack.h"
#include "agent/sources/wall/queue.h"
#include "agent/sources/wall/states.h"
#include "agent/unwind/unwind.h"
#include "common/own_labels.h"

/* The mean. Intervals are random, so that no loop can keep in step with them. */
enum { INTERVAL_NS = 50 * NS_PER_MS, LATELY_NS = 6 * INTERVAL_NS };

/* Wall time grows during a sleep, and SIGKILL would lose it. */
static const int64_t longest_sleep_ns = 10 * (int64_t)NS_PER_SECOND;

struct wall_thread {
    /* Where it was last seen blocked. First, so that the rest shares a page with the record. */
    uint64_t stack[WIRE_MAX_DEPTH];
    uint64_t labels[MOST_LABEL_WORDS];

    size_t depth;      /* 0 when it was last seen running */
    size_t last_depth; /* of `stack`, which outlasts that */
    size_t label_words;
    struct enclosing_calls enclosing;
    int64_t seen_cpu_ns; /* its CPU clock then */
    int64_t accounted_until;
    int64_t blocked_until;   /* when it was last seen so */
    size_t cpu_samples_left; /* in this harvest */
    int64_t queued_left_ns;  /* the part of running_ns that is to be queued time in those */
    struct state_balance balance;

    /* Not yet in a batch. */
    int64_t blocked_ns;
    uint32_t blocked_looks;
    int64_t running_ns;
};

DEFINE_PART(thread, wall_thread, wall_of);

static int64_t began_ns, next_look_ns;

static bool is_recording(void)
{
    return settings[SETTING_WALL] && !settings[SETTING_PAUSED];
}

/* A look stands for the time since the one before. That is fair because the interval is drawn
 * before anything is known of where the look will land. */
static void plan_next_look(int64_t now)
{
    uint64_t seed[] = {(uint64_t)now, (uint64_t)next_look_ns};
    uint64_t chance = hash_words(seed, LENGTH_OF(seed)) % INTERVAL_NS;
    next_look_ns = now + INTERVAL_NS / 2 + (int64_t)chance;
}

static void count_from_now(void)
{
    began_ns = sys_now();
    plan_next_look(began_ns);
    THREADS_EACH (thread) {
        wall_of(thread)->depth = 0;
        wall_of(thread)->balance = (struct state_balance){0};
    }
}

static void report(struct thread *thread, const uint64_t *stack, size_t depth, int64_t ns,
                   uint32_t count, int64_t queued_ns, const char *state)
{
    struct wall_thread *wall = wall_of(thread);
    struct batch_sample sample = {.metric = METRIC_WALL,
                                  .amount = ns,
                                  .count = count,
                                  .labels = wall->labels,
                                  .label_words = wall->label_words,
                                  .addresses = stack,
                                  .depth = depth};
    if (stack == wall->stack)
        sample.enclosing = wall->enclosing;
    states_report(&wall->balance, thread, &sample, queued_ns, state);
}

static const char *running_state(const struct thread *thread)
{
    return queue_is_known(thread) ? STATE_RUNNING : NULL;
}

static void report_blocked(struct thread *thread)
{
    struct wall_thread *wall = wall_of(thread);
    report(thread, wall->stack, wall->depth, wall->blocked_ns, wall->blocked_looks,
           states_take_blocked(&wall->balance, wall->blocked_ns, wall->running_ns), STATE_BLOCKED);
    wall->blocked_ns = 0;
    wall->blocked_looks = 0;
}

static void locate(struct thread *thread, int64_t cpu_ns)
{
    struct wall_thread *wall = wall_of(thread);
    report_blocked(thread);
    wall->depth = 0;
    wall->seen_cpu_ns = cpu_ns;
    bytes_zero(&wall->enclosing, sizeof wall->enclosing);
    wall->label_words = labels_pack(&thread->labels, wall->labels);

    uintptr_t sp, pc;
    int is_blocked = position_read(thread, &sp, &pc);
    if (is_blocked < 0 && sys_clock(thread_clock(thread->tid)) == cpu_ns) {
        wall->stack[wall->depth++] = WIRE_MARKER_UNSAMPLED;
        wall->last_depth = wall->depth;
        batch_add_flag(WIRE_BATCH_WALL_DENIED);
    }
    if (is_blocked <= 0)
        return;
    struct unwind_result stack = {.addresses = wall->stack, .capacity = WIRE_MAX_DEPTH - 1};
    unwind_blocked(pc, sp, &stack);
    enclosing_calls_find(&wall->enclosing, thread, &stack);

    /* If it woke meanwhile, only the leaf can be trusted, unless the walk still came out whole. */
    if (!stack.whole && sys_clock(thread_clock(thread->tid)) != cpu_ns)
        stack.depth = 1;
    wall->depth = wall->last_depth = stack_translate(stack.addresses, stack.depth, stack.whole);
}

static int64_t accounted_until(const struct thread *thread)
{
    return GREATER(GREATER(wall_of(thread)->accounted_until, began_ns), thread->started_ns);
}

/* Charges the place where the thread was last seen. */
static void charge(struct thread *thread, int64_t until, uint32_t looks)
{
    struct wall_thread *wall = wall_of(thread);
    int64_t ns = until - accounted_until(thread);
    if (ns <= 0)
        return;
    wall->accounted_until = until;
    if (wall->depth) {
        wall->blocked_until = until;
        wall->blocked_ns += ns;
        wall->blocked_looks += looks;
    } else {
        wall->running_ns += ns;
    }
}

/* A thread that a scan found makes a record of its own in its first hook. The old one stands for it
 * until the next harvest has joined them, and the new one from then on. */
static bool is_second_record(const struct thread *thread)
{
    if (thread->account.seen || thread->found_by_scan)
        return thread->account.replaced;
    THREADS_EACH (old)
        if (old->found_by_scan && old->tid == thread->tid && !old->account.replaced)
            return true;
    return false;
}

static void look_at(struct thread *thread, int64_t now)
{
    bool ending = thread->state == THREAD_ENDING;
    int64_t until = ending ? thread->ended_ns : now;
    if (until <= accounted_until(thread) || is_second_record(thread))
        return;
    int64_t cpu_ns = ending ? -1 : sys_clock(thread_clock(thread->tid));
    if (cpu_ns >= 0 && (cpu_ns != wall_of(thread)->seen_cpu_ns || !wall_of(thread)->depth))
        locate(thread, cpu_ns);
    charge(thread, until, 1);
}

static void look(void)
{
    int64_t now = sys_now();
    THREADS_EACH (thread)
        look_at(thread, now);
    plan_next_look(now);
}

static int64_t next_look(void)
{
    return is_recording() ? next_look_ns : NO_LOOK;
}

/* A thread that sleeps often, and is queued each time that it wakes, may get no CPU sample. */
static void report_queued_after_waits(struct thread *thread)
{
    struct wall_thread *wall = wall_of(thread);
    if (!wall->last_depth || wall->stack[0] == WIRE_MARKER_PROFILER ||
        wall->accounted_until - wall->blocked_until > LATELY_NS)
        return;
    int64_t queued_ns = states_take_excess(&wall->balance, wall->running_ns);
    wall->running_ns -= queued_ns;
    report(thread, wall->stack, wall->last_depth, queued_ns, 0, queued_ns, NULL);
}

static void report_unsampled(struct thread *thread)
{
    static const uint64_t unsampled = WIRE_MARKER_UNSAMPLED;
    struct wall_thread *wall = wall_of(thread);
    report(thread, &unsampled, 1, wall->running_ns, 0,
           states_take_running(&wall->balance, wall->running_ns), running_state(thread));
    wall->running_ns = 0;
}

/* Time spent running waits for a CPU sample to give it a stack, unless `in_full` or for too long.
 */
static void report_thread(struct thread *thread, bool in_full)
{
    struct wall_thread *wall = wall_of(thread);
    report_queued_after_waits(thread);
    if (in_full && is_recording())
        look_at(thread, sys_now());
    report_blocked(thread);
    if (in_full || wall->running_ns > NS_PER_SECOND)
        report_unsampled(thread);
}

static void begin_harvest(enum harvest_kind kind)
{
    if (!is_recording())
        return;
    if (kind != HARVEST_ROUTINE)
        look();
    THREADS_EACH (thread) {
        struct wall_thread *wall = wall_of(thread);
        if (!thread->account.observed)
            continue;
        states_add_readings(&wall->balance, thread->account.used_ns, queue_found_ns(thread));
        wall->cpu_samples_left = ring_count(&thread->ring, thread->account.ring_end, METRIC_CPU);
        if (wall->cpu_samples_left)
            wall->queued_left_ns = states_take_running(&wall->balance, wall->running_ns);
    }
}

/* Each of a harvest's CPU samples gets an equal share of the time spent running. */
static void take_sample(struct thread *thread, const struct batch_sample *sample)
{
    struct wall_thread *wall = wall_of(thread);
    if (sample->metric != METRIC_CPU || !is_recording())
        return;
    struct batch_sample share = *sample;
    share.metric = METRIC_WALL;
    int64_t left = (int64_t)wall->cpu_samples_left--;
    share.amount = wall->running_ns / left;
    int64_t queued_ns = LESSER(wall->queued_left_ns / left, share.amount);
    wall->running_ns -= share.amount;
    wall->queued_left_ns -= queued_ns;
    states_report(&wall->balance, thread, &share, queued_ns, running_state(thread));
}

static void harvest(enum harvest_kind kind)
{
    if (!settings[SETTING_WALL])
        return;
    THREADS_EACH (thread) {
        const struct thread_account *account = &thread->account;
        if (account->observed)
            report_thread(thread, account->ended_ns || account->gone || kind == HARVEST_FINAL);
    }
}

static bool start(int64_t process_ns)
{
    (void)process_ns;
    count_from_now();
    return true;
}

static void sender_start(bool is_own_thread)
{
    if (is_own_thread && is_recording())
        look();
}

static void close_files(void)
{
    THREADS_EACH (thread)
        position_close(thread);
}

static void thread_replaced(struct thread *old, struct thread *replacement)
{
    wall_of(replacement)->accounted_until = wall_of(old)->accounted_until;
}

static void thread_gone(struct thread *thread)
{
    position_close(thread);
    bytes_zero(&wall_of(thread)->depth,
               sizeof(struct wall_thread) - offsetof(struct wall_thread, depth));
}

static void setting_ends(enum setting setting)
{
    if (setting != SETTING_WALL || !settings[SETTING_WALL])
        return;
    THREADS_EACH (thread)
        report_thread(thread, true);
    close_files();
}

static void setting_changed(enum setting setting)
{
    if (setting == SETTING_WALL || setting == SETTING_PAUSED)
        count_from_now();
}

/* Only while every thread is known to be blocked where it was last seen. */
static bool may_sleep(struct sleep_limits *limits)
{
    if (!is_recording())
        return true;
    limits->watch_interval_ns = LESSER(limits->watch_interval_ns, INTERVAL_NS);
    limits->longest_ns = LESSER(limits->longest_ns, longest_sleep_ns);
    THREADS_EACH (thread) {
        const struct wall_thread *wall = wall_of(thread);
        if (thread->state == THREAD_RUNNING &&
            (!wall->depth || wall->seen_cpu_ns != thread->account.times.cpu_ns))
            return false;
    }
    return true;
}

static void after_sleep(int64_t idle_until, bool batch_ends)
{
    if (!is_recording())
        return;
    THREADS_EACH (thread) {
        int64_t looks = (idle_until - accounted_until(thread)) / INTERVAL_NS;
        if (thread->state == THREAD_RUNNING && wall_of(thread)->depth)
            charge(thread, idle_until, (uint32_t)looks);
        if (batch_ends)
            report_thread(thread, false);
    }
}

const struct source wall_source = {
    .start = start,
    .sender_start = sender_start,
    .sender_end = close_files,
    .begin_harvest = begin_harvest,
    .take_sample = take_sample,
    .harvest = harvest,
    .thread_replaced = thread_replaced,
    .thread_gone = thread_gone,
    .setting_ends = setting_ends,
    .setting_changed = setting_changed,
    .next_look = next_look,
    .look = look,
    .may_sleep = may_sleep,
    .after_sleep = after_sleep,
};
