/* The record of each host thread. Records are reused and never unmapped, so that a late signal or
 * a walk of the list is always safe. */
#ifndef AGENT_RECORD_THREAD_H
#define AGENT_RECORD_THREAD_H

#include "agent/base/part.h"
#include "agent/record/labels.h"
#include "agent/record/ring.h"
#include "wire.h"

enum { HANDLER_STACK_SIZE = 16 << 10 };

enum thread_state {
    THREAD_FREE,
    THREAD_CLAIMED, /* being filled in */
    THREAD_RUNNING,
    THREAD_ENDING, /* past its key destructors, and perhaps gone */
};

/* How much of a thread has been seen to be away from the patcher's relays. */
enum sighting { SIGHTING_NONE, SIGHTING_TOP, SIGHTING_WHOLE };

/* The kernel splits CPU time into user and system time only by whole ticks. */
struct thread_times {
    int64_t cpu_ns;         /* exact */
    int64_t ticked_ns;      /* the same time, as sampled by the kernel's tick */
    int64_t ticked_user_ns; /* the user part of ticked_ns */
};

/* What the sender knows of a thread. */
struct thread_account {
    uint32_t id;    /* on the wire; 0 until it has been in a batch */
    uint64_t batch; /* the last batch that listed it */
    uint32_t entry; /* its position in that batch's list */
    bool seen;      /* by any harvest */
    bool replaced;  /* by another record of the same thread */
    struct thread *replacement;

    /* As last reported. */
    int64_t ended_ns;
    char name[WIRE_THREAD_NAME_SIZE];
    struct thread_times times;

    /* What the latest harvest found. */
    bool observed; /* only while that harvest runs; a thread that has just started is not */
    bool gone;
    bool may_have_run; /* so its tables must be read */
    int64_t used_ns;   /* CPU time since the harvest before */
    uint64_t ring_end; /* the records before this position belong to it */
};

struct thread {
    void *handler_stack_top;
    struct thread *next;
    struct thread *next_in_bucket;
    _Atomic uint32_t state;

    /* From here to the labels' slots, everything is zeroed for each thread. */
    int tid;
    bool found_by_scan; /* or made before the thread reached us; a later record replaces it */
    bool has_earlier_record;
    int64_t started_ns;
    void *(*routine)(void *);
    void *argument;
    char name[WIRE_THREAD_NAME_SIZE];
    _Atomic bool name_is_fresh; /* it has just read it, and waits for the sender */
    volatile bool is_recording; /* it is writing to its ring */
    _Atomic uint8_t sighting;   /* see agent/patch/relays.c */
    _Atomic uint64_t lost_samples;
    struct open_call *_Atomic outermost_call; /* of those that are timed; it may have ended */
    _Atomic uintptr_t seen_sp;                /* at a walk since the last harvest, while timing */
    _Atomic int64_t sampled_until_ns;         /* on its CPU clock */
    unsigned destructor_rounds;
    int64_t ended_ns;                /* set with THREAD_ENDING */
    struct thread_times final_times; /* set with THREAD_ENDING */
    struct thread_account account;
    struct labels labels;

    struct ring ring;
    _Alignas(16) char handler_stack[HANDLER_STACK_SIZE];
};

/* A part is not zeroed when its record passes to another thread. Its owner resets it. */
HAS_PARTS(thread);

#define THREADS_EACH(item)                                                                         \
    for (struct thread * (item) = threads_first(); (item); (item) = (item)->next)                  \
        if ((item)->state >= THREAD_RUNNING)

struct thread *threads_first(void);

/* Safe everywhere. Of two at once the lesser may win, which only costs another look. */
static inline void thread_note_sighting(struct thread *thread, enum sighting sighting)
{
    if (sighting > thread->sighting)
        thread->sighting = sighting;
}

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
struct thread *thread_current_if_any(void);

/* For a claimed record that was not used, or that of a thread that is gone. */
void thread_release(struct thread *thread);

/* The clock of any thread of this process; 0 is the caller. */
int thread_clock(int tid);

/* False if the thread is gone. Reads the ticked times only if the exact one has changed. */
bool thread_read_times(int tid, struct thread_times *times);

/* In a forked child: starts an empty list. */
void threads_forget(void);

/* Sender. Unmaps the records that were the parent's, each after `free_parts`. */
void threads_free_inherited(void (*free_parts)(struct thread *));

#endif
