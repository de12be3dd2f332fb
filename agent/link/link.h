/* The connection to the daemon. Nothing here blocks. Only the sender uses this. */
#ifndef AGENT_LINK_LINK_H
#define AGENT_LINK_LINK_H

#include <poll.h>

#include "agent/base/vector.h"
#include "wire.h"

/* False to be called again later with the same message. */
typedef bool link_handler(const struct wire_control *control, const void *tail, size_t tail_size);

/* Host thread: starts a stream, forgetting a parent's. */
void link_start(void);

/* After link_close, at the end of a stream. Frees the backlog too. */
void link_free(void);

const struct wire_hello *link_hello(void);

/* Appends the frames that a reader needs before the backlog. False when out of memory. */
bool link_describe_stream(struct vector *out);

/* Returns 0 if connected, else -errno. A routine attempt waits out a refusal; an urgent one not. */
int link_connect(bool urgent);
bool link_is_up(void);
void link_close(void);

/* From the next connection on, the calling thread gets this signal when there is something to read
 * or room to write. 0 is none. */
void link_set_signal(int signal);

/* What to poll for. */
struct pollfd link_events(void);

void link_read(link_handler *handle);
void link_write(void);

/* Each goes out after the batches that are sealed now. */
void link_reply(const struct wire_done *done);
void link_ask_for_receipt(void);

/* Asks the daemon to end the caller's sleep, within that interval, once the process has used more
 * CPU. False if it will not, as when something is still to be written. */
bool link_ask_to_be_woken(int64_t interval_ns);

/* Whether the daemon has said that it has every batch up to that one. */
bool link_has_receipt(uint64_t batch);

/* Whether everything has been written. */
bool link_is_drained(void);

enum link_mode {
    LINK_NORMAL,
    LINK_ENDING,     /* the process is ending: skip the modules if no batch needs them */
    LINK_ENDING_NOW, /* and wait no longer for the daemon's first WIRE_ACK */
};

void link_set_mode(enum link_mode mode);

#endif
