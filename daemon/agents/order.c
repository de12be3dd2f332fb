/* Issues tickets, sends them, and matches answers to them. */
#include "daemon/agents/order.h"

#include "daemon/agents/match.h"
#include "daemon/base/process.h"
#include "daemon/daemon.h"
#include "lib/base/cleanup.h"

#define FIRST_CHECK_NS (20 * MILLISECOND)
#define FLUSH_PATIENCE_NS (2 * SECOND)
#define CHANGE_PATIENCE_NS (10 * SECOND)

struct ticket {
    struct stream *stream;
    struct order *order; /* NULL when nobody waits */
    enum wire_operation code;
    uint32_t value;
    uint32_t generation;
    uint64_t request;    /* 0 until it is sent */
    struct match *match; /* while its functions are being looked up */
    bool is_overdue;
    TAILQ_ENTRY(ticket) link;
    LIST_ENTRY(ticket) order_link;
    char functions[];
};

/* The body may free the ticket. */
#define EACH_TICKET(stream)                                                                        \
    for (struct ticket *ticket = TAILQ_FIRST(&(stream)->tickets), *next_;                          \
         ticket && (next_ = TAILQ_NEXT(ticket, link), true); ticket = next_)

static void leave_order(struct ticket *ticket)
{
    struct order *order = TAKE(ticket->order);
    if (!order)
        return;
    LIST_REMOVE(ticket, order_link);
    if (LIST_EMPTY(&order->tickets))
        timer_start(&order->timer, 0);
}

static void free_ticket(struct ticket *ticket)
{
    leave_order(ticket);
    match_cancel(ticket->match);
    TAILQ_REMOVE(&ticket->stream->tickets, ticket, link);
    free(ticket);
}

static void record(struct order_result *result, uint32_t pid, int error, uint32_t value)
{
    if (!error) {
        result->done++;
        result->value = value > result->value ? value : result->value;
    } else if (!result->failed++ || result->error == ENOENT) {
        /* Having nothing to count is the least telling of failures. */
        result->error = error;
        result->failed_pid = pid;
    }
}

static void finish_ticket(struct ticket *ticket, int error, uint32_t value)
{
    struct stream *stream = ticket->stream;
    if (ticket->order)
        record(&ticket->order->result, stream->row.pid, error, value);
    if (!error && ticket->code == WIRE_OP_COUNT) {
        stream->is_counting = ticket->value;
        stream->counts_some = ticket->value && ticket->functions[0];
    }
    if (!error && ticket->code == WIRE_OP_DETACH)
        stream->last_flags |= WIRE_BATCH_DETACHED;
    if (ticket->generation > stream->row.generation) {
        stream->row.generation = ticket->generation;
        stream_changed(stream);
    }
    free_ticket(ticket);
}

static void send_ticket(struct ticket *ticket, enum wire_operation code, struct bytes tail)
{
    struct agent *agent = ticket->stream->agent;
    ticket->request = ++agent->daemon->agents.last_request;
    struct wire_control control = {ticket->request, code, ticket->value};
    agent_send(agent, WIRE_CONTROL, &control, sizeof control, tail);
}

static void on_matched(void *context, int error, struct bytes ranges)
{
    struct ticket *ticket = context;
    ticket->match = NULL;
    if (error)
        finish_ticket(ticket, error, 0);
    else
        send_ticket(ticket, WIRE_OP_COUNT_ONLY, ranges);
}

static void try_to_send(struct ticket *ticket)
{
    struct agent *agent = ticket->stream->agent;
    if (!agent || ticket->request || ticket->match)
        return;
    if (!ticket->functions[0]) {
        send_ticket(ticket, ticket->code, (struct bytes){0});
    } else if (agent->modules.has_patchable) {
        ticket->match = match_start(agent, ticket->functions, on_matched, ticket);
        if (!ticket->match)
            finish_ticket(ticket, ENOMEM, 0);
    } else if (ticket->order) {
        finish_ticket(ticket, ENOENT, 0);
    } /* Else the stream has only just joined, and may yet define such a module. */
}

void orders_send(struct stream *stream)
{
    EACH_TICKET (stream) {
        try_to_send(ticket);
    }
}

void orders_answered(struct stream *stream, const struct wire_done *done)
{
    EACH_TICKET (stream) {
        if (ticket->request && ticket->request == done->request)
            finish_ticket(ticket, done->error, done->value);
    }
}

void orders_take_back(struct stream *stream)
{
    EACH_TICKET (stream) {
        match_cancel(TAKE(ticket->match));
        ticket->request = 0;
        /* It has sent all that it had. */
        if (ticket->code == WIRE_OP_FLUSH && (stream->last_flags & WIRE_BATCH_EXEC))
            finish_ticket(ticket, 0, 0);
    }
}

void orders_abandon(struct stream *stream)
{
    EACH_TICKET (stream) {
        free_ticket(ticket);
    }
}

static void count_as_silent(struct order *order, const struct stream *stream)
{
    order->result.silent++;
    order->result.silent_pid = stream->row.pid;
}

/* Keeps a silent stream's tickets from piling up. False if it is not worth another. */
static bool clear_the_way(struct order *order, struct stream *stream, enum wire_operation code)
{
    if (code == WIRE_OP_FLUSH && !stream->agent && (stream->last_flags & WIRE_BATCH_EXEC))
        return false;
    EACH_TICKET (stream) {
        if (ticket->code != code)
            continue;
        if (order && code == WIRE_OP_FLUSH && ticket->is_overdue) {
            count_as_silent(order, stream);
            return false;
        }
        if (!ticket->order || (code != WIRE_OP_FLUSH && !ticket->request))
            free_ticket(ticket);
    }
    return true;
}

bool order_add(struct order *order, struct stream *stream, struct operation operation,
               uint32_t generation)
{
    if (stream->row.ended || !clear_the_way(order, stream, operation.code))
        return true;
    const char *functions = operation.functions && operation.value ? operation.functions : "";
    struct ticket *ticket = malloc(sizeof *ticket + strlen(functions) + 1);
    if (!ticket)
        return false;
    *ticket = (struct ticket){.stream = stream,
                              .order = order,
                              .code = operation.code,
                              .value = operation.value,
                              .generation = generation};
    memcpy(ticket->functions, functions, strlen(functions) + 1);
    TAILQ_INSERT_TAIL(&stream->tickets, ticket, link);
    if (order)
        LIST_INSERT_HEAD(&order->tickets, ticket, order_link);
    try_to_send(ticket);
    return true;
}

static bool has_ticket(const struct stream *stream, enum wire_operation code)
{
    EACH_TICKET (stream) {
        if (ticket->code == code)
            return true;
    }
    return false;
}

bool orders_catch_up(struct stream *stream)
{
    const struct run *run = stream->run;
    for (int i = 0; i < SETTING_COUNT; i++) {
        struct run_setting setting = run->row.settings[i];
        struct operation operation = {FIRST_SETTING + i, setting.value, NULL};
        if (setting.generation <= stream->row.generation || has_ticket(stream, operation.code))
            continue;
        if (operation.code == WIRE_OP_COUNT) {
            operation.functions = run->row.functions;
            if (run->count_leases && !run->counts_after_leases) {
                operation.value = 1;
                setting.generation = 0;
            }
        }
        if (!order_add(NULL, stream, operation, setting.generation))
            return false;
    }
    return true;
}

static void check_ticket(struct order *order, struct ticket *ticket, int64_t waited_ns)
{
    struct stream *stream = ticket->stream;
    int64_t patience = ticket->code == WIRE_OP_FLUSH ? FLUSH_PATIENCE_NS : CHANGE_PATIENCE_NS;
    bool is_stopped = process_is_stopped((pid_t)stream->row.pid);
    if (is_stopped || (waited_ns >= patience && !ticket->match)) {
        count_as_silent(order, stream);
        /* A stopped process is quickly seen to be so, and may well answer next time. */
        ticket->is_overdue = !is_stopped;
        leave_order(ticket);
    }
}

static void on_timer(void *context)
{
    struct order *order = context;
    int64_t waited_ns = monotonic_ns() - order->started_ns;
    if (!LIST_EMPTY(&order->tickets) && waited_ns > FIRST_CHECK_NS / 2) {
        agents_drain(order->daemon);
        streams_review(order->daemon);
        for (struct ticket *ticket = LIST_FIRST(&order->tickets), *next; ticket; ticket = next) {
            next = LIST_NEXT(ticket, order_link);
            check_ticket(order, ticket, waited_ns);
        }
    }
    if (LIST_EMPTY(&order->tickets)) {
        timer_stop(&order->timer);
        order->finished(order->context);
    } else {
        timer_start(&order->timer, later(FIRST_CHECK_NS, earlier(waited_ns, SECOND / 4)));
    }
}

void order_begin(struct order *order, struct daemon *daemon, void (*finished)(void *context),
                 void *context)
{
    *order = (struct order){
        .daemon = daemon, .finished = finished, .context = context, .started_ns = monotonic_ns()};
    timer_init(&order->timer, daemon->base, on_timer, order);
    timer_start(&order->timer, 0);
}

void order_cancel(struct order *order)
{
    while (!LIST_EMPTY(&order->tickets))
        leave_order(LIST_FIRST(&order->tickets));
    timer_stop(&order->timer);
}
