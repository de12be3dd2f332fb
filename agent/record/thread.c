/* The list of thread records. Lock-free, since the hook adds to it. */
#include "agent/record/thread.h"

#include <stdatomic.h>
#include <sys/prctl.h>

/* The kernel's encoding of a thread's clocks. */
enum { CLOCK_TICKED = 4, CLOCK_TICKED_USER = 5, CLOCK_EXACT = 6, CLOCK_KIND_BITS = 3 };

enum { BUCKETS = 127 };

_Atomic uint32_t threads_starting;
static struct thread *_Atomic first;
static WRITTEN_AT_FORK struct thread *_Atomic buckets[BUCKETS]; /* the same records, by address */
static struct thread *_Atomic last_claimed;
static _Atomic long free_count;
static struct thread *inherited;

/* The loader wipes thread-local storage after it has run the ifunc resolvers, which may have
 * called the hook. */
static struct thread *initial_thread;
static THREAD_LOCAL struct thread *current;

struct thread *threads_first(void)
{
    return first;
}

static struct thread *_Atomic *bucket_for(const void *address)
{
    return &buckets[(uintptr_t)address % BUCKETS];
}

struct thread *thread_record_at(const void *address)
{
    struct thread *thread = *bucket_for(address);
    while (thread && thread != address)
        thread = thread->next_in_bucket;
    return thread;
}

static struct thread *claim_between(struct thread *from, const struct thread *to)
{
    for (struct thread *thread = from; thread && thread != to; thread = thread->next) {
        uint32_t state = THREAD_FREE;
        if (thread->state == state &&
            atomic_compare_exchange_strong(&thread->state, &state, THREAD_CLAIMED)) {
            free_count--;
            last_claimed = thread;
            return thread;
        }
    }
    return NULL;
}

static struct thread *add_record(void)
{
    char *memory = sys_map(PARTS_SIZE(thread) + sizeof(struct thread));
    if (!memory)
        return NULL;
    struct thread *thread = (void *)(memory + PARTS_SIZE(thread));
    thread->handler_stack_top = thread->handler_stack + sizeof thread->handler_stack;
    thread->state = THREAD_CLAIMED;
    while (!atomic_compare_exchange_weak(bucket_for(thread), &thread->next_in_bucket, thread))
        continue;
    thread->next = first;
    while (!atomic_compare_exchange_weak(&first, &thread->next, thread))
        continue;
    return thread;
}

struct thread *thread_claim(void)
{
    struct thread *thread = NULL;
    if (free_count > 0) {
        struct thread *middle = last_claimed;
        thread = claim_between(middle, NULL);
        if (!thread)
            thread = claim_between(first, middle);
    }
    if (!thread)
        thread = add_record();
    if (!thread)
        return NULL;
    bytes_zero(&thread->tid, offsetof(struct thread, labels.slots) - offsetof(struct thread, tid));
    thread->started_ns = sys_now();
    return thread;
}

void thread_read_own_name(struct thread *thread)
{
    sys_call(SYS_prctl, PR_GET_NAME, thread->name);
}

void thread_bind(struct thread *thread)
{
    thread->tid = sys_tid();
    thread_read_own_name(thread);
    current = thread;
}

/* Signals are held back so that a handler's first call does not make a second record. */
static struct thread *make_current(void)
{
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    bool is_initial = sys_tid() == sys_pid();
    if (!current && is_initial)
        current = initial_thread;
    struct thread *thread = current ? NULL : thread_claim();
    if (thread) {
        thread_bind(thread);
        thread->state = THREAD_RUNNING;
    }
    if (is_initial)
        initial_thread = current;
    sys_signal_mask(signals);
    return current;
}

struct thread *thread_current(void)
{
    return current ? current : make_current();
}

struct thread *thread_current_if_any(void)
{
    return current;
}

void thread_release(struct thread *thread)
{
    thread->ring.read = thread->ring.written;
    thread->state = THREAD_FREE;
    free_count++;
}

static int clock_of(int tid, unsigned kind)
{
    return (int)(~(unsigned)tid << CLOCK_KIND_BITS | kind);
}

int thread_clock(int tid)
{
    return clock_of(tid, CLOCK_EXACT);
}

bool thread_read_times(int tid, struct thread_times *times)
{
    int64_t cpu_ns = sys_clock(thread_clock(tid));
    if (cpu_ns < 0 || cpu_ns == times->cpu_ns)
        return cpu_ns != -EINVAL;
    int64_t user_ns = sys_clock(clock_of(tid, CLOCK_TICKED_USER));
    int64_t ticked_ns = sys_clock(clock_of(tid, CLOCK_TICKED));
    times->cpu_ns = cpu_ns;
    if (user_ns >= 0 && ticked_ns >= 0) {
        times->ticked_ns = ticked_ns;
        times->ticked_user_ns = user_ns;
    }
    return true;
}

void threads_forget(void)
{
    /* If the parent had not freed what it inherited, that much leaks. */
    inherited = first;
    first = last_claimed = initial_thread = current = NULL;
    bytes_zero((void *)buckets, sizeof buckets);
    free_count = 0;
    threads_starting = 0;
}

void threads_free_inherited(void (*free_parts)(struct thread *))
{
    while (inherited) {
        struct thread *thread = inherited;
        inherited = thread->next;
        free_parts(thread);
        sys_unmap((char *)thread - PARTS_SIZE(thread), PARTS_SIZE(thread) + sizeof *thread);
    }
}
