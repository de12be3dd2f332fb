/* Connections to agent.sock. Loop only. */
#ifndef DAEMON_AGENTS_AGENT_H
#define DAEMON_AGENTS_AGENT_H

#include <sys/queue.h>
#include <sys/socket.h>

#include "daemon/agents/idle_watch.h"
#include "daemon/base/connections.h"
#include "daemon/base/limits.h"
#include "daemon/base/workers.h"
#include "daemon/ingest/ingest.h"
#include "daemon/modules/module_store.h"
#include "daemon/runs/stream.h"

struct agent {
    struct agents *agents;
    int fd;
    struct ucred peer;
    struct user *user; /* who pays for it: the peer until it has a stream, then the run's owner */
    struct stream *stream; /* NULL until it has said HELLO */
    bool is_superseded;
    bool wants_ack_flags;
    struct module_map modules;
    struct idle_state idle;

    struct buffer input; /* the start of a frame */
    struct buffer output;
    size_t held_size;
    int files[MAX_QUEUED_FILES]; /* received, for modules yet to be read */
    size_t file_count;
    size_t waiting_files; /* its share of the user's */

    struct event readable, writable;
    struct timer deadline;
    TAILQ_ENTRY(agent) link;
};

struct agents {
    /* Set before the first connection. */
    struct runs *runs;
    struct module_store *modules;
    struct workers *workers;
    struct connections *connections;

    TAILQ_HEAD(, agent) all; /* oldest first */
    uint64_t last_request;   /* the number of the last WIRE_CONTROL */
    struct idle_watch idle_watch;
    struct ingest_scratch scratch;
    uint64_t *read_buffer;
};

bool agents_init(struct agents *agents, struct event_base *base, struct error *error);

/* Reads what each has sent, and closes it. */
void agents_close_all(struct agents *agents);

/* That, and frees the rest. */
void agents_free(struct agents *agents);

/* Takes a connection that has just been accepted. */
void agents_adopt(struct agents *agents, int fd, struct ucred peer);

/* Reads all that has arrived so far. */
void agents_drain(struct agents *agents);

/* The same, after accepting the connections that are waiting. */
void agents_catch_up(struct agents *agents);

/* Closes the oldest that has not said HELLO, of this user unless that is NULL. False if there is
 * none. */
bool agents_evict_unidentified(struct agents *agents, const struct user *user);

/* Appends the keys of every connection's modules. False when out of memory. */
bool agents_list_modules(const struct agents *agents, struct module_keys *keys);

/* Has those agents connect again that have a module whose copy was deleted. */
void agents_ask_for_deleted_modules(struct agents *agents);

/* Never closes the connection there and then: what cannot be sent makes it end later. */
void agent_send(struct agent *agent, enum wire_type type, const void *fixed, size_t fixed_size,
                struct bytes tail);

void agent_acknowledge(struct agent *agent);

/* Parts it from its stream, which has connected again, and lets it end. */
void agent_supersede(struct agent *agent);

/* The next descriptor that came with the frames, or -1. The caller owns it. */
int agent_take_file(struct agent *agent);

#endif
