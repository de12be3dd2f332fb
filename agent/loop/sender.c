/* Starts, wakes and stops the sender. Runs on host threads, but for `run`. */
#include "agent/loop/sender.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "agent/base/vector.h"
#include "agent/loop/descriptor_table.h"
#include "agent/loop/idle.h"
#include "agent/loop/loop.h"

enum {
    STACK_SIZE = 64 << 10,
    THREAD_HEADER_SIZE = 4096, /* zeros, where libc's stack protector looks for its canary */
    RECHECK_NS = 50 * NS_PER_MS,
    STOP_LIMIT_MS = 2000,
    COPIES_LIMIT_NS = NS_PER_SECOND,

    /* Exactly pthread_create's, which is all that some sandboxes and emulators allow. */
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                   CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
};

static struct {
    _Atomic uint32_t tid;          /* the kernel clears it when the thread ends */
    _Atomic bool absent;           /* it ended in good order, or never began */
    _Atomic uint32_t lock;         /* held to start, stop or serve in its place */
    _Atomic uint32_t holds_copies; /* of the host's descriptors, or is about to */
    enum table_method table_method;
    int pid;
} sender = {.absent = true};

/* Its stack and header. A forked child reuses them, which is cheaper than mapping its own. */
static char *memory;

/* Those of this thread that have yet to be resumed. A signal handler can nest them. */
static THREAD_LOCAL unsigned failed_suspensions;

static void wake(void)
{
    uint32_t tid = sender.tid;
    if (tid)
        sys_call(SYS_tgkill, sender.pid, tid, WAKE_SIGNAL);
}

void sender_request_harvest(void)
{
    if (!atomic_exchange(&loop_harvest_requested, true))
        wake();
}

void sender_note_record(bool ring_is_half_full)
{
    if (ring_is_half_full || idle_is_asleep)
        sender_request_harvest();
}

static void run(void)
{
    int status = 0;
    sys_call(SYS_prctl, PR_SET_NAME, "gprof-agent");
    bool has_table = descriptor_table_take(sender.table_method);
    if (atomic_exchange(&sender.holds_copies, 0))
        sys_wake(&sender.holds_copies);
    if (has_table)
        status = loop_run();
    sender.absent = true;
    sys_call(SYS_exit, status);
}

static bool lock(int64_t deadline)
{
    while (atomic_exchange(&sender.lock, 1))
        if (!sys_wait(&sender.lock, 1, deadline))
            return false;
    return true;
}

static void unlock(void)
{
    sender.lock = 0;
    sys_wake(&sender.lock);
}

static bool clone_thread(enum table_method method)
{
    char *stack_top = memory + STACK_SIZE;
    void **header = (void *)(stack_top + THREAD_HEADER_SIZE);
    if (*header != header) /* A forked child would copy the page. */
        *header = header;
    sender.table_method = method;
    sender.holds_copies = method != TABLE_BY_CLOSE_RANGE;
    long flags = THREAD_FLAGS & ~(method == TABLE_BY_CLONE ? CLONE_FILES : 0);
    if (arch_clone(flags, stack_top, &sender.tid, header, run) < 0)
        return false;

    /* Until they are closed, the host's own close would free no lock, port or pipe. */
    int64_t deadline = sender.holds_copies ? sys_now() + COPIES_LIMIT_NS : 0;
    while (sender.holds_copies && sys_wait(&sender.holds_copies, 1, deadline))
        continue;
    return true;
}

void sender_start(void)
{
    sender.pid = sys_pid();
    if (!memory)
        memory = sys_map(STACK_SIZE + 2 * THREAD_HEADER_SIZE);
    if (!memory || sender.tid || loop_has_detached())
        return;

    uint64_t signals = sys_signal_mask(UINT64_MAX);
    sender.absent = false;
    bool started = descriptor_table_has_close_range()
                       ? clone_thread(TABLE_BY_CLOSE_RANGE)
                       : clone_thread(TABLE_BY_CLONE) || clone_thread(TABLE_BY_UNSHARE);
    if (!started)
        sender.absent = true;
    sys_signal_mask(signals);
}

bool sender_is_running(void)
{
    return sender.tid;
}

static void serve_inline(struct request *request, int64_t deadline)
{
    if (!lock(deadline))
        return;
    if (sender.absent) {
        uint64_t signals = sys_signal_mask(UINT64_MAX);
        loop_serve_inline(request, deadline);
        sys_signal_mask(signals);
    }
    unlock();
}

static int ask(enum request_kind kind, uintptr_t value, int64_t deadline, bool may_serve_inline)
{
    struct request *request = mailbox_post(kind, value, deadline);
    if (!request)
        return -EBUSY;
    wake();
    for (int64_t now = sys_now(); now < deadline; now = sys_now()) {
        if (sender.absent && may_serve_inline)
            serve_inline(request, deadline);
        else if (!sender.tid && (!sender.absent || !may_serve_inline))
            break; /* A sandbox may have killed it. */
        if (mailbox_wait(request, LESSER(deadline, now + RECHECK_NS)))
            break;
    }
    return mailbox_collect(request);
}

int sender_request(enum request_kind kind, uintptr_t value, int limit_ms)
{
    return ask(kind, value, sys_now() + (int64_t)limit_ms * NS_PER_MS, true);
}

void sender_suspend(void)
{
    int64_t deadline = sys_now() + (int64_t)STOP_LIMIT_MS * NS_PER_MS;
    if (!lock(deadline)) {
        failed_suspensions++;
        return;
    }
    uint32_t tid = sender.tid;
    if (!tid)
        return;
    ask(REQUEST_STOP, 0, deadline, false);

    /* The kernel clears `tid` some time before it stops counting the thread. */
    while (sys_call(SYS_tgkill, sender.pid, tid, 0) == 0 && sys_now() < deadline)
        sys_sleep_briefly();
}

void sender_resume(void)
{
    if (failed_suspensions) {
        failed_suspensions--;
        return;
    }
    if (sender.absent)
        sender_start();
    unlock();
}

void sender_forget(void)
{
    bytes_zero(&sender, sizeof sender);
    sender.absent = true;
    mailbox_forget();
    vectors_after_fork();
}
