/* Hands out tickets, and keeps the durations under them. Safe everywhere. */
#include "agent/record/enclosing_calls.h"

#include "agent/record/open_calls.h"
#include "agent/record/thread.h"

/* The sender reads a duration within a round, so far fewer than this are ever needed at once. */
enum { OUTCOMES = 1 << 14 };

struct outcome {
    _Atomic uint32_t ticket;
    _Atomic uint64_t ns;
};

struct open_call *open_calls;
static struct outcome *outcomes;
static _Atomic uint32_t last_ticket;

bool enclosing_calls_open(void)
{
    if (!outcomes)
        outcomes = sys_map(OUTCOMES * sizeof *outcomes);
    if (outcomes && !open_calls)
        open_calls = sys_map(OPEN_CALLS_SIZE);
    return open_calls != NULL;
}

static void add_call(struct enclosing_calls *calls, size_t *count, struct open_call *call)
{
    if (!call || !call->started)
        return;
    uint32_t ticket = call->ticket, fresh = ticket ? 0 : ++last_ticket;
    if (fresh && atomic_compare_exchange_strong(&call->ticket, &ticket, fresh))
        ticket = fresh;
    if (ticket)
        calls->each[(*count)++] =
            (struct enclosing_call){ticket, (uint16_t)(call - open_calls), call->function};
}

/* For a walk that stopped early. It may be a call that was left by a jump, if nothing has used that
 * part of the stack since; but then the stack pointer is above it. */
static struct open_call *outermost_call(struct thread *thread, const struct unwind_result *stack)
{
    struct open_call *call = thread->outermost_call;
    return call && call->thread == thread && call_return_word(call->state) > stack->sp ? call
                                                                                       : NULL;
}

void enclosing_calls_find(struct enclosing_calls *calls, struct thread *thread,
                          const struct unwind_result *stack)
{
    bytes_zero(calls, sizeof *calls);
    if (!return_stubs.code_size)
        return;
    thread->seen_sp = stack->sp;
    size_t count = 0;
    struct open_call *outermost = stack->whole ? NULL : outermost_call(thread, stack);
    add_call(calls, &count, outermost);
    for (size_t i = stack->timed_count; i-- && count < MOST_ENCLOSING_CALLS;) {
        const struct timed_frame *frame = &stack->timed[i];
        uint64_t place = call_place(frame->return_word, return_stub_next(frame->stub));
        struct open_call *call = place ? open_call_at(place) : NULL;
        if (call && !(outermost && outermost->function == call->function))
            add_call(calls, &count, call);
    }
}

void enclosing_call_returned(uint32_t ticket, uint64_t ns)
{
    struct outcome *outcome = &outcomes[ticket % OUTCOMES];
    outcome->ticket = 0;
    outcome->ns = ns;
    outcome->ticket = ticket;
}

bool enclosing_call_duration(uint32_t ticket, uint64_t *ns)
{
    const struct outcome *outcome = &outcomes[ticket % OUTCOMES];
    bool has_returned = outcome->ticket == ticket;
    *ns = outcome->ns;
    return has_returned && outcome->ticket == ticket;
}
