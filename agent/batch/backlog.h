/* Sealed batches, kept until the daemon has stored them. Only the sender uses this. */
#ifndef AGENT_BATCH_BACKLOG_H
#define AGENT_BATCH_BACKLOG_H

#include "agent/base/vector.h"
#include "wire.h"

struct backlog {
    struct vector frames;
    size_t written;       /* bytes, on this connection */
    uint64_t sealed;      /* the last batch's number */
    uint64_t stored;      /* by the daemon's word */
    uint64_t connections; /* that the stream has made */
    bool drained;         /* the daemon had taken everything when we last wrote */
    bool needs_modules;   /* some batch has had an address in it */
    struct wire_stored released;
};

extern struct backlog backlog;

/* Whether a routine batch should be sealed now. While the daemon is not taking them, batches merge
 * instead, which costs only their resolution in time. */
bool backlog_has_room(void);

/* Whether a large batch may be split, since the daemon is keeping up. */
bool backlog_is_flowing(void);

/* Whether even a batch that has to end now must wait. */
bool backlog_is_full(void);

/* Drops the batches up to that number. */
void backlog_release(uint64_t stored);

/* Whether writing has stopped inside a batch, so that nothing else may be written yet. */
bool backlog_is_midway(void);

#endif
