/* Asks agents to do something, and waits a short while for their answers. Loop only.
 *
 * An order gives each stream a ticket. The ticket stays with the stream until it is answered, even
 * when the order has stopped waiting, so a process that is stopped or away still gets it. */
#ifndef DAEMON_AGENTS_ORDER_H
#define DAEMON_AGENTS_ORDER_H

#include "daemon/agents/agent.h"

/* WIRE_OP_COUNT brings a stream to its counted_choice, whatever the value. It fails with ENOENT
 * where the glob in its text matches nothing. WIRE_OP_TIME brings it to its timed_rules, and gives
 * a verdict on the rules in its text. */
struct operation {
    enum wire_operation code;
    uint32_t value;
    const char *text; /* or NULL */
};

struct order_result {
    size_t done;
    size_t failed;
    size_t silent;
    uint32_t failed_pid, silent_pid; /* one of each */
    int error;                       /* that pid's errno */
    uint32_t value;                  /* the highest in an answer */
    json_t *timing_verdict;          /* see timing_order.h; or NULL */
    uint32_t skipped, obstacle;      /* for counting: from that answer */
    uint32_t leftover, leftover_pid; /* an enum wire_leftover, and one process that has it */
};

/* Lives inside its owner. A zeroed one may be cancelled, and nothing else. */
struct order {
    struct agents *agents;
    struct order_result result;
    void (*finished)(void *context);
    void *context;
    LIST_HEAD(, ticket) tickets;
    struct timer timer;
    int64_t started_ns;
};

/* `finished` is called once every ticket is answered or given up on, and never before the loop's
 * next turn. */
void order_begin(struct order *order, struct agents *agents, void (*finished)(void *context),
                 void *context);

/* `order` may be NULL, when nobody waits. `generation` is that of a run's setting, or 0. False when
 * out of memory. */
bool order_add(struct order *order, struct stream *stream, struct operation operation,
               uint32_t generation);

void order_cancel(struct order *order);

/* Gives a stream that has connected the settings of its run that it lacks. Call it before the first
 * WIRE_ACK, for which a new program waits. */
bool orders_catch_up(struct stream *stream);

/* Sends the tickets that can be sent now. */
void orders_send(struct stream *stream);

void orders_answered(struct stream *stream, const struct wire_done *done, struct reader tail);

/* The connection is about to go, so its tickets are to be sent again. */
void orders_take_back(struct stream *stream);

/* The stream has ended. */
void orders_abandon(struct stream *stream);

#endif
