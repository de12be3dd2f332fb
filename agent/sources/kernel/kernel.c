/* Switches kernel frames, and says why they are missing. source.h says where each part runs. */
#include "agent/sources/kernel/kernel.h"

#include <linux/capability.h>
#include <stdatomic.h>

#include "agent/base/text.h"
#include "agent/sources/kernel/frame_names.h"
#include "agent/sources/kernel/pending.h"
#include "agent/sources/kernel/watch.h"

enum {
    NEW_THREAD_WAIT_NS = 5 * NS_PER_MS, /* briefer ones are not worth an event */
    BUSY_NS = NS_PER_MS,                /* in one harvest */
    NOTABLE_MISSED_NS = 100 * NS_PER_MS,
    NOTABLE_MISSED_PARTS = 10,
};

/* The setting is on only while this is, and the system permits it. A forked child keeps both. */
static bool is_wanted;
static bool has_had_order; /* which overrides the launch */
static int refusal;
static uint64_t known_rights;

static struct {
    _Atomic int sender_tid; /* 0 unless it has a thread of its own */
    _Atomic bool has_new_threads;
    int64_t new_threads_due_ns; /* or 0 */
    int64_t used_ns;            /* since the last review, like the next */
    int64_t missed_ns;          /* by threads that had no event */
} state;

static bool is_recording(void)
{
    return settings[SETTING_KERNEL] && !settings[SETTING_PAUSED] && state.sender_tid;
}

static uint64_t read_rights(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    sys_call(SYS_capget, &header, sets);
    uint64_t rights[] = {sets[0].effective, sets[1].effective, (uint64_t)sys_call(SYS_geteuid)};
    return hash_words(rights, LENGTH_OF(rights));
}

static void open_events(bool after_harvest)
{
    THREADS_EACH (thread) {
        if (thread->state != THREAD_RUNNING || thread->account.gone || watch_is_open(thread))
            continue;
        int result = watch_open(thread, after_harvest && thread->account.used_ns >= BUSY_NS);
        if (kernel_frames_refusal(-result)) {
            refusal = -result;
            return;
        }
    }
}

/* Begins again, by the present settings and rights. */
static void restart(void)
{
    watches_close();
    known_rights = read_rights();
    refusal = is_wanted && state.sender_tid ? -event_probe() : 0;
    settings[SETTING_KERNEL] = is_wanted && !kernel_frames_refusal(refusal);
    if (is_recording())
        open_events(false);
}

static void explain(void)
{
    const char *reason = kernel_frames_refusal(refusal);
    if (!reason)
        return;
    char sentence[256];
    struct text text = TEXT_IN(sentence);
    text_add(&text, "kernel frames are missing, since ");
    text_add(&text, reason);
    batch_add_note(sentence);
}

static bool start(int64_t process_ns)
{
    (void)process_ns;
    bytes_zero(&state, sizeof state);
    watches_start();
    pending_start();
    return true;
}

static void thread_start(struct thread *thread)
{
    (void)thread;
    if (is_recording() && !atomic_exchange(&state.has_new_threads, true))
        sys_call(SYS_tgkill, sys_pid(), state.sender_tid, WAKE_SIGNAL);
}

/* An event would outlive the right to open it, and go on showing the kernel's addresses. */
static void privileges_changed(void)
{
    if (!is_wanted || read_rights() == known_rights)
        return;
    watches_close();
    pending_name_all();
    frame_names_review();
    restart();
}

static void sender_start(bool is_own_thread)
{
    state.sender_tid = is_own_thread ? sys_tid() : 0;
    if (!is_wanted)
        return;
    frame_names_review();
    restart();
}

static void sender_end(void)
{
    state.sender_tid = 0;
    watches_close();
    pending_name_all();
}

static long set_wanted(bool wanted)
{
    is_wanted = wanted;
    restart();
    if (!wanted) {
        pending_name_all();
        frame_names_free();
    }
    return wanted && !settings[SETTING_KERNEL] ? -refusal : 0;
}

static void launch(void)
{
    if (settings_at_launch[SETTING_KERNEL] && !has_had_order)
        set_wanted(true);
}

static long take_order(const struct wire_control *order, const void *tail, size_t tail_size)
{
    (void)tail;
    (void)tail_size;
    has_had_order = true;
    return set_wanted(order->value);
}

static void stop(void)
{
    if (is_wanted)
        set_wanted(false);
    has_had_order = false;
    pending_free();
}

static void setting_changed(enum setting setting)
{
    if (is_wanted && (setting == SETTING_PAUSED || setting == SETTING_RATE))
        restart();
}

static void begin_harvest(enum harvest_kind kind)
{
    if (is_wanted) {
        watches_read();
        privileges_changed();
    }
    pending_report(kind, watches_read);
}

static void review_coverage(void)
{
    THREADS_EACH (thread) {
        int64_t used_ns = thread->account.observed ? thread->account.used_ns : 0;
        state.used_ns += used_ns;
        state.missed_ns += watch_is_open(thread) ? 0 : used_ns;
    }
    if (state.missed_ns < NOTABLE_MISSED_NS)
        return;
    if (state.missed_ns > state.used_ns / NOTABLE_MISSED_PARTS)
        batch_add_note("some time has no kernel frames, since its threads were brief, had just "
                       "become busy, or found no room for a buffer (see ulimit -l)");
    state.used_ns = state.missed_ns = 0;
}

static void harvest(enum harvest_kind kind)
{
    if (is_wanted && !batch_is_empty())
        explain();
    if (!is_recording())
        return;
    review_coverage();
    if (kind != HARVEST_FINAL)
        open_events(true);
}

static int64_t next_look(void)
{
    if (!is_recording())
        return NO_LOOK;
    int64_t next = watches_next_read();
    return state.has_new_threads ? LESSER(next, state.new_threads_due_ns) : next;
}

static void look(void)
{
    int64_t now = sys_now();
    if (now >= watches_next_read())
        watches_read();
    if (!state.has_new_threads || now < state.new_threads_due_ns)
        return;
    if (!state.new_threads_due_ns) {
        state.new_threads_due_ns = now + NEW_THREAD_WAIT_NS;
        return;
    }
    state.new_threads_due_ns = 0;
    state.has_new_threads = false;
    open_events(false);
}

static bool may_sleep(struct sleep_limits *limits)
{
    (void)limits;
    return next_look() == NO_LOOK;
}

const struct source kernel_source = {
    .start = start,
    .after_fork = frame_names_after_fork,
    .thread_start = thread_start,
    .sender_start = sender_start,
    .sender_end = sender_end,
    .launch = launch,
    .stop = stop,
    .begin_harvest = begin_harvest,
    .harvest = harvest,
    .thread_gone = watch_close,
    .before_dlclose = watches_read,
    .privileges_changed = privileges_changed,
    .setting_changed = setting_changed,
    .orders = UINT64_C(1) << WIRE_OP_KERNEL,
    .take_order = take_order,
    .next_look = next_look,
    .look = look,
    .may_sleep = may_sleep,
};
