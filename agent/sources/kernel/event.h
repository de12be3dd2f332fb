/* A perf event that samples one thread. Only the sender uses this, but for event_position.
 *
 * It never signals that thread, since a signal from the kernel's side would interrupt a system
 * call. The kernel instead copies the registers and the top of the stack into a buffer. */
#ifndef AGENT_SOURCES_KERNEL_EVENT_H
#define AGENT_SOURCES_KERNEL_EVENT_H

#include "agent/base/vector.h"
#include "agent/unwind/unwind.h"
#include "common/kernel_frames.h"

struct event_shape {
    int64_t period_ns;
    uint32_t stack_bytes; /* copied for each sample */
    size_t buffer_bytes;  /* a power of two */
};

struct event {
    int fd;
    struct perf_event_mmap_page *page; /* the buffer follows it */
    struct event_shape shape;
    bool wakes_sender;
};

/* It points into the buffer, or into the scratch vector. */
struct event_sample {
    uint64_t end;                 /* its position in the buffer, as event_position counts */
    const uint64_t *kernel_stack; /* leaf first, with the kernel's own markers */
    size_t kernel_depth;
    struct thread_copy user;
    bool fills_copy; /* so the stack may go on beyond it */
};

/* A roomy buffer can wait for the next harvest, if the rate allows. */
struct event_shape event_shape_for(uint32_t hz, bool has_deep_stacks, bool is_roomy);

/* 0 if the sender may open events, or -errno. */
int event_probe(void);

/* Returns 0 or -errno, which is -ENOMEM if there is no buffer. That may be smaller than was asked.
 * Each sample wakes the sender, until event_set_waking. */
int event_open(struct event *event, int tid, struct event_shape shape);
void event_close(struct event *event);

void event_set_waking(struct event *event, bool wakes_sender);

/* How long it may be left unread, with room to spare for a sender that is late. */
int64_t event_read_interval(const struct event *event);

/* Any thread. How much the kernel has written. */
uint64_t event_position(const struct event *event);

bool event_has_news(const struct event *event);
void event_discard_news(struct event *event);

/* Gives `take` each new sample. Returns how many were lost. */
uint64_t event_read(struct event *event, struct vector *scratch,
                    void (*take)(void *context, const struct event_sample *sample), void *context);

#endif
