/* The things that the daemon or the host can have the sender do. Only the sender uses this. */
#ifndef AGENT_SEND_ACTIONS_H
#define AGENT_SEND_ACTIONS_H

#include "agent/collect/ledger.h"

struct actions {
    _Atomic bool detached;
    bool stopping;
    bool control_waits; /* for an unload to end */
    unsigned unloading; /* threads inside dlclose */
    int64_t unload_began_ns;
};

extern struct actions actions;

/* Host thread, at the start of a stream. */
void actions_start(void);

/* Harvests and seals, so that the backlog has everything up to now. */
void actions_cut(enum settling settling, uint32_t flags);

void actions_pause(bool paused);

/* Takes the agent out of the process for good. The note, which may be NULL, says why. */
void actions_detach(const char *note);

/* A link_handler. */
bool actions_obey(const struct wire_control *control, const void *tail, size_t tail_size);

#endif
