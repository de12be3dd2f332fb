/* The record of each host thread. Records are reused and never unmapped, so that a late signal or
 * a walk of the list is always safe. */
#ifndef AGENT_SAMPLE_THREAD_H
#define AGENT_SAMPLE_THREAD_H

#include "agent/count/arc_table.h"
#include "agent/sample/labels.h"
#include "agent/sample/ring.h"
#include "agent/unwind/unwind.h"
#include "wire.h"

enum { HANDLER_STACK_SIZE = 16 << 10, NO_TIMER = -1 };

enum thread_state {
    THREAD_FREE,
    THREAD_CLAIMED, /* being filled in */
    THREAD_RUNNING,
    THREAD_ENDING, /* past its key destructors, and perhaps gone */
};

/* Only the first is exact. The other two move by whole ticks, and say how to split it. */
struct thread_times {
    int64_t cpu_ns;
    int64_t ticked_ns;
    int64_t ticked_user_ns;
};

/* What the sender knows of a thread. */
struct thread_account {
    uint32_t id;    /* on the wire; 0 until it has been in a batch */
    uint64_t batch; /* the last that it was in, and where */
    uint32_t entry;
    bool seen;
    bool replaced; /* by another record of the same thread */
    bool observed; /* in this round, like the next three */
    bool ran;
    bool gone;
    uint64_t ring_end;
    int64_t ended_ns; /* as last reported, like the next */
    char name[WIRE_THREAD_NAME_SIZE];
    struct thread_times times;
    int64_t owed_ns; /* CPU time that no sample has stood for yet */

    int position_fd;       /* plus one: /proc/self/task/TID/syscall */
    int64_t watched_until; /* wall time is accounted for up to here */
    int64_t watched_cpu_ns;
    int64_t blocked_ns; /* not yet in a batch, like the next two */
    uint32_t blocked_ticks;
    int64_t running_ns;
    size_t blocked_depth; /* 0 when it was last seen running */
    size_t blocked_label_words;
};

struct thread {
    void *handler_stack_top;
    struct thread *next;
    struct thread *next_in_bucket;
    _Atomic uint32_t state;
    struct arc_table *_Atomic arcs;

    /* From here to the labels' slots, everything is zeroed for each thread. */
    int tid;
    bool found_by_scan;
    int64_t started_ns;
    void *(*routine)(void *);
    void *argument;
    int timer;
    _Atomic uint32_t timer_hz;
    _Atomic int64_t sampled_until_ns; /* on its CPU clock */
    char name[WIRE_THREAD_NAME_SIZE];
    _Atomic bool name_is_fresh; /* it has just read it, and waits for the sender */
    _Atomic uint64_t lost_samples;
    unsigned destructor_rounds;
    int64_t ended_ns; /* set with THREAD_ENDING, like the next */
    struct thread_times final_times;
    struct thread_account account;
    struct labels labels;

    struct ring ring;
    uint64_t blocked_labels[MOST_LABEL_WORDS];
    uint64_t blocked_stack[WIRE_MAX_DEPTH];
    _Alignas(16) char handler_stack[HANDLER_STACK_SIZE];
};

#define THREADS_EACH(item)                                                                         \
    for (struct thread * (item) = threads_first(); (item); (item) = (item)->next)                  \
        if ((item)->state >= THREAD_RUNNING)

struct thread *threads_first(void);

/* Signal handler. The record at that address, or NULL if there is none. */
struct thread *thread_record_at(const void *address);

/* Threads between our pthread_create and THREAD_RUNNING. */
extern _Atomic uint32_t threads_starting;

/* Safe everywhere. A record in state THREAD_CLAIMED, or NULL. */
struct thread *thread_claim(void);

/* Makes a claimed record the calling thread's. The caller then sets THREAD_RUNNING. */
void thread_bind(struct thread *thread);

void thread_read_own_name(struct thread *thread);

/* Hook or host thread. The calling thread's record, made if need be, or NULL. */
struct thread *thread_current(void);

/* For a claimed record that was not used, or that of a thread that is gone. */
void thread_release(struct thread *thread);

/* The clock of any thread of this process; 0 is the caller. */
int thread_clock(int tid);

/* False if the thread is gone. Reads the ticked times only if the exact one has changed. */
bool thread_read_times(int tid, struct thread_times *times);

/* In a forked child: starts an empty list. The sender unmaps the parent's records later. */
void threads_forget(void);
void threads_free_inherited(void);

#endif
