/* Issues tickets, sends them, and matches answers to them. */
#include "daemon/agents/order.h"

#include "daemon/agents/match.h"
#include "daemon/agents/timing_order.h"
#include "daemon/base/process.h"
#include "daemon/runs/counted.h"
#include "daemon/runs/timed.h"
#include "lib/base/cleanup.h"

#define FIRST_CHECK_NS (20 * MILLISECOND)
#define FLUSH_TIMEOUT_NS (2 * SECOND)
#define CHANGE_TIMEOUT_NS (10 * SECOND)

struct ticket {
    struct stream *stream;
    struct order *order; /* NULL when nobody waits */
    enum wire_operation code;
    uint32_t value;
    uint32_t generation;
    uint64_t request;            /* 0 until it is sent */
    struct match *match;         /* while its functions are being looked up */
    struct timing_order *timing; /* the same for timing, and then until the answer */
    bool is_overdue;
    bool has_asked_for_modules;
    bool lacks_needed, matches_nothing;
    TAILQ_ENTRY(ticket) link;
    LIST_ENTRY(ticket) order_link;
    const char *text; /* the operation's, or ""; kept after the next */
    char choice[];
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
    timing_order_free(ticket->timing);
    TAILQ_REMOVE(&ticket->stream->tickets, ticket, link);
    free(ticket);
}

static void record(struct order_result *result, uint32_t pid, int error, uint32_t value)
{
    if (!error) {
        result->done++;
        result->value = value > result->value ? value : result->value;
    } else if (!result->failed++ || result->error == ENOENT) {
        /* Any other failure says more than having nothing to count. */
        result->error = error;
        result->failed_pid = pid;
    }
}

/* A process with none of the chosen functions has still done as it was told. */
static int finish_counting(const struct ticket *ticket, int error)
{
    struct stream *stream = ticket->stream;
    if (error && error != ENOENT)
        return error;
    free(stream->choice);
    stream->choice = ticket->value ? strdup(ticket->choice) : NULL;
    stream->choice_matches_nothing = *ticket->choice && (error || ticket->matches_nothing);
    return ticket->lacks_needed || ticket->matches_nothing ? ENOENT : error;
}

/* An agent that cannot time has stopped timing. */
static int finish_timing(struct ticket *ticket, int error, struct reader refusals)
{
    struct stream *stream = ticket->stream;
    json_auto_t *unheard = NULL;
    if (!error && ticket->timing)
        timing_order_conclude(ticket->timing, stream, refusals,
                              ticket->order ? &ticket->order->result.timing_verdict : &unheard);
    if (!ticket->order && *ticket->choice)
        timing_remember_problem(stream, unheard, error);
    if (!error)
        stream->is_timing = *ticket->choice;
    return error == ENOSYS && !*ticket->choice ? 0 : error;
}

static void finish_ticket(struct ticket *ticket, int error, uint32_t value)
{
    struct stream *stream = ticket->stream;
    if (ticket->code == WIRE_OP_COUNT)
        error = finish_counting(ticket, error);
    if (ticket->order)
        record(&ticket->order->result, stream->row.pid, error, value);
    if (!error && ticket->code == WIRE_OP_PAUSE)
        stream->is_paused = ticket->value;
    if (!error && ticket->code == WIRE_OP_DETACH)
        stream->last_flags |= WIRE_BATCH_DETACHED;
    if (ticket->generation > stream->row.generation) {
        stream->row.generation = ticket->generation;
        stream_changed(stream);
    }
    free_ticket(ticket);
}

static uint64_t send_control(struct agent *agent, enum wire_operation code, uint32_t value,
                             struct bytes tail)
{
    struct wire_control control = {++agent->agents->last_request, code, value};
    agent_send(agent, WIRE_CONTROL, &control, sizeof control, tail);
    return control.request;
}

static void on_matched(void *context, int error, struct bytes ranges, bool has_needed)
{
    struct ticket *ticket = context;
    struct stream *stream = ticket->stream;
    ticket->match = NULL;
    ticket->lacks_needed = !has_needed;
    ticket->matches_nothing = *ticket->choice && !ranges.size;
    if (error)
        finish_ticket(ticket, error, 0);
    else if (ticket->matches_nothing)
        ticket->request = send_control(stream->agent, WIRE_OP_COUNT, 0, (struct bytes){"", 1});
    else
        ticket->request = send_control(stream->agent,
                                       ranges.size ? WIRE_OP_COUNT_ONLY : WIRE_OP_COUNT, 1, ranges);
    orders_send(stream);
}

static void on_timing_planned(void *context, int error, struct bytes addresses)
{
    struct ticket *ticket = context;
    struct stream *stream = ticket->stream;
    if (error)
        finish_ticket(ticket, finish_timing(ticket, error, (struct reader){0}), 0);
    else
        ticket->request = send_control(stream->agent, WIRE_OP_TIME, true, addresses);
    orders_send(stream);
}

static void plan_timing(struct ticket *ticket)
{
    struct stream *stream = ticket->stream;
    stream->timed_modules = stream->agent->modules.modules.count;
    ticket->timing =
        timing_order_start(stream->agent, ticket->choice, ticket->text, on_timing_planned, ticket);
    if (!ticket->timing)
        finish_ticket(ticket, finish_timing(ticket, ENOMEM, (struct reader){0}), 0);
}

static void plan_counting(struct ticket *ticket)
{
    struct stream *stream = ticket->stream;
    stream->matched_modules = stream->agent->modules.definitions;
    ticket->match = match_start(stream->agent, ticket->choice, ticket->text, on_matched, ticket);
    if (!ticket->match)
        finish_ticket(ticket, ENOMEM, 0);
}

static struct ticket *first_ticket(const struct stream *stream, enum wire_operation code)
{
    EACH_TICKET (stream) {
        if (ticket->code == code)
            return ticket;
    }
    return NULL;
}

static bool needs_names(const struct ticket *ticket)
{
    if (ticket->code == WIRE_OP_TIME)
        return *ticket->choice;
    return ticket->code == WIRE_OP_COUNT && (*ticket->choice || *ticket->text);
}

static void look_up_names(struct ticket *ticket)
{
    struct stream *stream = ticket->stream;
    if (!ticket->has_asked_for_modules) {
        ticket->has_asked_for_modules = true;
        stream->modules_request =
            send_control(stream->agent, WIRE_OP_LIST_MODULES, 0, (struct bytes){0});
    } else if (ticket->code == WIRE_OP_TIME) {
        plan_timing(ticket);
    } else {
        plan_counting(ticket);
    }
}

static bool chooses_functions(enum wire_operation code)
{
    return code == WIRE_OP_COUNT || code == WIRE_OP_TIME;
}

/* Timing that needs no names is being switched off. */
static void send_without_names(struct ticket *ticket)
{
    bool is_timing = ticket->code == WIRE_OP_TIME;
    struct bytes tail = {ticket->text, *ticket->text && !is_timing ? strlen(ticket->text) + 1 : 0};
    ticket->request =
        send_control(ticket->stream->agent, ticket->code, is_timing ? false : ticket->value, tail);
}

/* Choices of functions go one at a time, or one that needs no names would overtake one that does.
 */
static void try_to_send(struct ticket *ticket)
{
    struct stream *stream = ticket->stream;
    if (!stream->agent || ticket->request || ticket->match || ticket->timing ||
        (chooses_functions(ticket->code) && first_ticket(stream, ticket->code) != ticket))
        return;
    if (!needs_names(ticket))
        send_without_names(ticket);
    else if (!stream->modules_request)
        look_up_names(ticket);
}

static bool has_unmatched_modules(const struct stream *stream)
{
    return stream->choice && *stream->choice &&
           stream->agent->modules.definitions > stream->matched_modules;
}

static bool has_sent(const struct stream *stream, enum wire_operation code)
{
    const struct ticket *ticket = first_ticket(stream, code);
    return !ticket || ticket->request;
}

/* The thread that is loading a library waits for this order. */
static void choose_again(struct stream *stream, struct operation operation)
{
    if (first_ticket(stream, operation.code))
        return;
    stream->is_held = true;
    send_control(stream->agent, WIRE_OP_HOLD, 1, (struct bytes){0});
    order_add(NULL, stream, operation, 0);
}

void orders_send(struct stream *stream)
{
    if (!stream->agent)
        return;
    if (has_unmatched_modules(stream))
        choose_again(stream, (struct operation){.code = WIRE_OP_COUNT});
    if (stream->is_timing && stream->agent->modules.modules.count > stream->timed_modules)
        choose_again(stream,
                     (struct operation){WIRE_OP_TIME, 1, timed_rules_to_check_again(stream)});
    EACH_TICKET (stream) {
        try_to_send(ticket);
    }
    if (stream->is_held && has_sent(stream, WIRE_OP_COUNT) && has_sent(stream, WIRE_OP_TIME)) {
        stream->is_held = false;
        send_control(stream->agent, WIRE_OP_HOLD, 0, (struct bytes){0});
    }
}

static void record_skipped(struct order_result *result, const struct wire_done *done)
{
    if (done->value >= result->value && (done->obstacle || !done->error)) {
        result->skipped = done->skipped;
        result->obstacle = done->obstacle;
    }
}

void orders_answered(struct stream *stream, const struct wire_done *done, struct reader tail)
{
    if (done->request == stream->modules_request)
        stream->modules_request = 0;
    EACH_TICKET (stream) {
        if (ticket->order && ticket->code == WIRE_OP_COUNT && ticket->request == done->request)
            record_skipped(&ticket->order->result, done);
        if (ticket->order && ticket->request == done->request && done->leftover) {
            ticket->order->result.leftover = done->leftover;
            ticket->order->result.leftover_pid = stream->row.pid;
        }
        if (ticket->request && ticket->request == done->request)
            finish_ticket(ticket,
                          ticket->code == WIRE_OP_TIME ? finish_timing(ticket, done->error, tail)
                                                       : done->error,
                          done->value);
    }
}

void orders_take_back(struct stream *stream)
{
    stream->is_held = false;
    EACH_TICKET (stream) {
        match_cancel(TAKE(ticket->match));
        timing_order_free(TAKE(ticket->timing));
        ticket->request = 0;
        ticket->has_asked_for_modules = false;
        /* A process that is about to exec has sent all that it had. */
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

/* Frees the tickets that a new one replaces, so that those of a stream which does not answer do not
 * pile up. False if the new one is not needed either. */
static bool drop_superseded(struct order *order, struct stream *stream, enum wire_operation code)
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
        /* Whoever waits for counting must not go on before it has begun. */
        bool is_superseded = chooses_functions(code)
                                 ? !ticket->order && !ticket->request
                                 : !ticket->order || (code != WIRE_OP_FLUSH && !ticket->request);
        if (is_superseded)
            free_ticket(ticket);
    }
    return true;
}

bool order_add(struct order *order, struct stream *stream, struct operation operation,
               uint32_t generation)
{
    if (stream->row.ended || !drop_superseded(order, stream, operation.code))
        return true;
    AUTO_BUFFER struct buffer choice = {0};
    const char *text = operation.text ? operation.text : "";
    if (operation.code == WIRE_OP_COUNT)
        operation.value = counted_choice(stream, &choice);
    if (operation.code == WIRE_OP_TIME)
        timed_rules(stream, &choice);
    /* Leases are not stored, so if this daemon dies the next must find the stream behind. */
    if (run_has_lease(stream->run, operation.code))
        generation = 0;
    size_t text_size = strlen(text) + 1;
    struct ticket *ticket =
        choice.failed ? NULL : malloc(sizeof *ticket + choice.size + 1 + text_size);
    if (!ticket)
        return false;
    *ticket = (struct ticket){.stream = stream,
                              .order = order,
                              .code = operation.code,
                              .value = operation.value,
                              .generation = generation};
    memcpy(ticket->choice, buffer_text(&choice), choice.size + 1);
    ticket->text = memcpy(ticket->choice + choice.size + 1, text, text_size);
    TAILQ_INSERT_TAIL(&stream->tickets, ticket, link);
    if (order)
        LIST_INSERT_HEAD(&order->tickets, ticket, order_link);
    try_to_send(ticket);
    return true;
}

bool orders_catch_up(struct stream *stream)
{
    stream->modules_request = UINT64_MAX; /* so that no names are looked up yet */
    uint32_t generation = stream->row.generation;
    for (enum setting_id id = 0; id < SETTING_LIMIT; id++) {
        struct run_setting setting = stream->run->row.settings[id];
        /* Counting's text reaches the process through counted_choice. */
        struct operation operation = {setting_types[id].operation, setting.value,
                                      id == SETTING_COUNTING ? NULL : setting.text};
        /* Timed functions are named for each connection, and judged in a run's first program. */
        bool is_owed = setting.generation > generation || (id == SETTING_TIMING && setting.value);
        if (id == SETTING_TIMING && (!stream->row.first || stream->row.batch))
            operation.text = NULL;
        if (is_owed && !first_ticket(stream, operation.code) &&
            !order_add(NULL, stream, operation, setting.generation))
            return false;
    }
    EACH_TICKET (stream) {
        stream->is_held |= needs_names(ticket);
    }
    stream->modules_request =
        stream->is_held ? send_control(stream->agent, WIRE_OP_HOLD, 1, (struct bytes){0}) : 0;
    return true;
}

static void check_ticket(struct order *order, struct ticket *ticket, int64_t waited_ns)
{
    struct stream *stream = ticket->stream;
    int64_t timeout_ns = ticket->code == WIRE_OP_FLUSH ? FLUSH_TIMEOUT_NS : CHANGE_TIMEOUT_NS;
    bool is_looking_up = ticket->match || (ticket->timing && !ticket->request);
    bool is_stopped = process_is_stopped((pid_t)stream->row.pid);
    if (is_stopped || (waited_ns >= timeout_ns && !is_looking_up)) {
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
        agents_drain(order->agents);
        streams_review(order->agents->runs);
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

void order_begin(struct order *order, struct agents *agents, void (*finished)(void *context),
                 void *context)
{
    json_decref(order->result.timing_verdict);
    *order = (struct order){
        .agents = agents, .finished = finished, .context = context, .started_ns = monotonic_ns()};
    timer_init(&order->timer, agents->runs->loop->base, on_timer, order);
    timer_start(&order->timer, 0);
}

void order_cancel(struct order *order)
{
    while (!LIST_EMPTY(&order->tickets))
        leave_order(LIST_FIRST(&order->tickets));
    json_decref(TAKE(order->result.timing_verdict));
    timer_stop(&order->timer);
}
