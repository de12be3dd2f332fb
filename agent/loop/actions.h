/* The things that the daemon or the host can have the sender do. Only the sender uses this. */
#ifndef AGENT_LOOP_ACTIONS_H
#define AGENT_LOOP_ACTIONS_H

#include "agent/sources/source.h"

struct actions {
    _Atomic bool is_leaving; /* from a while before the next */
    _Atomic bool detached;
    bool stopping;
    bool order_waits; /* for a dlclose to end */
};

extern struct actions actions;

/* Harvests and seals, so that the backlog has everything up to now. */
void actions_end_batch(enum harvest_kind kind, uint32_t flags);

/* Returns 0, or -EINVAL for a value out of range. */
int actions_change_setting(enum setting setting, uint64_t value);

/* Whether work that writes to the host's modules had better wait for a dlclose to end. */
bool actions_should_wait_for_dlclose(void);

/* Ends the stream, and takes the agent out of the host's way. The note, which may be NULL, says
 * why. */
enum wire_leftover actions_detach(const char *note);

/* A link_handler. */
bool actions_take_order(const struct wire_control *order, const void *tail, size_t tail_size);

#endif
