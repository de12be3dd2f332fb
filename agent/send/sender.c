/* Starts, wakes and stops the sender. Runs on host threads, but for `run`. */
#include "agent/send/sender.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "agent/send/service.h"

enum {
    STACK_SIZE = 64 << 10,
    THREAD_HEADER_SIZE = 4096, /* zeros, where libc's stack protector looks for its canary */
    RECHECK_NS = 50 * NS_PER_MS,
    STOP_LIMIT_MS = 2000,

    /* Exactly pthread_create's, which is all that some sandboxes and emulators allow. */
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                   CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
};

long arch_clone(long flags, void *stack, _Atomic uint32_t *tid, void *tls, void (*run)(void));

static struct {
    _Atomic uint32_t tid;  /* the kernel clears it when the thread ends */
    _Atomic bool absent;   /* it ended in good order, or never began */
    _Atomic uint32_t lock; /* held to start, stop or stand in for it */
    int pid;
    char *memory;
} sender = {.absent = true};

static void wake(void)
{
    uint32_t tid = sender.tid;
    if (tid)
        sys_call(SYS_tgkill, sender.pid, tid, WAKE_SIGNAL);
}

void sender_hurry(void)
{
    if (!atomic_exchange(&service_hurried, true))
        wake();
}

/* Afterwards the host can neither close nor reuse a descriptor of ours, nor pass one to a child. */
static bool take_own_descriptor_table(void)
{
    enum { CLOSE_RANGE = 436, UNSHARE_FIRST = 1 << 1 };
    if (sys_call(CLOSE_RANGE, 0, UINT32_MAX, UNSHARE_FIRST) == 0)
        return true;
    struct rlimit limit = {0};
    if (sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) < 0 ||
        sys_call(SYS_unshare, CLONE_FILES) < 0)
        return false;
    for (rlim_t fd = 0; fd < limit.rlim_cur; fd++)
        sys_close((int)fd);
    return true;
}

static void run(void)
{
    int status = 0;
    sys_call(SYS_prctl, PR_SET_NAME, "gprof-agent");
    if (take_own_descriptor_table())
        status = service_run();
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

void sender_start(void)
{
    sender.pid = sys_pid();
    if (!sender.memory)
        sender.memory = sys_map_uninherited(STACK_SIZE + 2 * THREAD_HEADER_SIZE);
    if (!sender.memory || sender.tid || service_is_over())
        return;
    char *stack_top = sender.memory + STACK_SIZE;
    void **header = (void *)(stack_top + THREAD_HEADER_SIZE);
    *header = header;

    uint64_t signals = sys_signal_mask(UINT64_MAX);
    sender.absent = false;
    if (arch_clone(THREAD_FLAGS, stack_top, &sender.tid, header, run) < 0)
        sender.absent = true;
    sys_signal_mask(signals);
}

static void stand_in(struct request *request, int64_t deadline)
{
    if (!lock(deadline))
        return;
    if (sender.absent) {
        uint64_t signals = sys_signal_mask(UINT64_MAX);
        service_stand_in(request, deadline);
        sys_signal_mask(signals);
    }
    unlock();
}

static int ask(enum request_kind kind, uintptr_t value, int64_t deadline, bool may_stand_in)
{
    struct request *request = mailbox_post(kind, value, deadline);
    if (!request)
        return -EBUSY;
    wake();
    for (int64_t now = sys_now(); now < deadline; now = sys_now()) {
        if (sender.absent && may_stand_in)
            stand_in(request, deadline);
        else if (!sender.tid && (!sender.absent || !may_stand_in))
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
    lock(deadline);
    uint32_t tid = sender.tid;
    if (!tid)
        return;
    ask(REQUEST_STOP, 0, deadline, false);

    /* The kernel clears `tid` some time before it stops counting the thread. */
    while (sys_call(SYS_tgkill, sender.pid, tid, 0) == 0 && sys_now() < deadline)
        sys_nap();
}

void sender_resume(void)
{
    if (sender.absent)
        sender_start();
    unlock();
}

void sender_forget(void)
{
    bytes_zero(&sender, sizeof sender);
    sender.absent = true;
    mailbox_forget();
}
