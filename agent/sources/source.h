/* One kind of measurement. agent/loop/sources.c lists them, and calls each in that order.
 *
 * Any function may be NULL. A source keeps what it needs for each thread or module in a part
 * (agent/base/part.h), takes stacks with agent/record/record.h, and reports to the batch. */
#ifndef AGENT_SOURCES_SOURCE_H
#define AGENT_SOURCES_SOURCE_H

#include <time.h>

#include "agent/batch/batch.h"
#include "agent/modules/module.h"
#include "agent/settings/settings.h"

enum harvest_kind {
    HARVEST_ROUTINE,
    HARVEST_ASKED, /* someone is about to read the totals */
    HARVEST_FINAL, /* the stream is ending */
};

enum { BRIEF_PROCESS_NS = 20 * NS_PER_MS }; /* of CPU time */

/* A process's first visit to /proc is dear, and such a harvest does without what it can. */
static inline bool harvest_ends_brief_process(enum harvest_kind kind)
{
    return kind == HARVEST_FINAL && sys_clock(CLOCK_PROCESS_CPUTIME_ID) < BRIEF_PROCESS_NS;
}

/* How the sender sleeps while the host is idle. */
struct sleep_limits {
    int64_t watch_interval_ns; /* the daemon wakes it this soon after the host runs */
    int64_t longest_ns;
};

/* Ends the sender's sleep. It is glibc's cancellation signal, which nobody sends to a whole
 * process. Host threads cannot use the sender's descriptors, and a signalfd would wake it at every
 * sample. */
enum { WAKE_SIGNAL = 32 };

#define NO_LOOK INT64_MAX

struct source {
    /* On a host thread. */

    /* A stream begins, in a new program or a forked child, at this reading of the process's CPU
     * clock. Vectors must be zeroed, not freed. False leaves the agent inert. */
    bool (*start)(int64_t process_ns);
    /* In a forked child, whether or not a stream will follow. */
    void (*after_fork)(void);
    /* The calling thread is new. Threads that did not pass our wrappers first show in a harvest. */
    void (*thread_start)(struct thread *thread);
    /* Whether a new library must wait for `library_loaded` before it runs. */
    bool (*follows_libraries)(void);

    /* The rest runs in the sender, or on a host thread that is serving in its place. */

    /* It may end and begin again within a stream, and no descriptor outlasts it. */
    void (*sender_start)(bool is_own_thread);
    void (*sender_end)(void);
    /* A new program has its run's settings, and is about to go on. See settings_at_launch. */
    void (*launch)(void);
    /* The agent is detaching, after the final harvest. Undoes what it did, and frees its vectors.
     */
    void (*stop)(void);

    /* A harvest reads every thread's clocks into its account, and then calls these three in turn.
     * `take_sample` gets every source's records, unless recording is paused. */
    void (*begin_harvest)(enum harvest_kind kind);
    void (*take_sample)(struct thread *thread, const struct batch_sample *sample);
    void (*harvest)(enum harvest_kind kind);
    /* At each tick before which the host has run, after the harvest. */
    void (*tick)(void);

    /* A thread that was found by a scan has made a record of its own, which takes over. */
    void (*thread_replaced)(struct thread *old, struct thread *replacement);
    /* After a thread's last harvest. Its parts must be left ready for another thread. */
    void (*thread_gone)(struct thread *thread);
    /* A record of the parent's is about to be unmapped in a forked child. */
    void (*thread_unmapped)(struct thread *thread);
    /* A library is about to run its constructors. True to have it wait for the daemon's orders. */
    bool (*library_loaded)(void);
    /* A library is still mapped, and may be about to go. */
    void (*before_dlclose)(void);
    void (*module_unloaded)(struct module *module);

    /* The sender has taken on new ids or capabilities that a wrapper saw. */
    void (*privileges_changed)(void);

    /* Around a change of a setting: the first as the last batch with the old value ends. */
    void (*setting_ends)(enum setting setting);
    void (*setting_changed)(enum setting setting);

    /* The operations that it carries out itself, with a bit for each. Each comes at the start of a
     * batch, and not during a dlclose. Returns the answer's value, or -errno. */
    uint64_t orders;
    long (*take_order)(const struct wire_control *order, const void *tail, size_t tail_size);
    /* Adds to the answer to the order that it has just taken. */
    void (*describe_answer)(struct wire_done *answer);

    /* For a source that measures even while the host uses no CPU: when `look` is next due, by
     * sys_now, or NO_LOOK while it is off. */
    int64_t (*next_look)(void);
    void (*look)(void);
    /* Whether the sender may do without ticks and looks. It may lower the limits. */
    bool (*may_sleep)(struct sleep_limits *limits);
    /* No thread ran from the start of that sleep until `idle_until`. */
    void (*after_sleep)(int64_t idle_until, bool batch_ends);
};

#endif
