/* The timed calls that are in progress, found by where their return addresses lie. Safe everywhere.
 *
 * There is one table for the process, and no stack of calls for each thread. So calls may end in
 * any order and on any thread, as those of coroutines do, or never. */
#ifndef AGENT_RECORD_OPEN_CALLS_H
#define AGENT_RECORD_OPEN_CALLS_H

#include <stdatomic.h>

#include "agent/unwind/return_stubs.h"

enum {
    OPEN_CALL_BITS = 14,
    OPEN_CALLS = 1 << OPEN_CALL_BITS,
    OPEN_CALL_PROBES = 16,
    MOST_TAIL_CALLS = 8, /* that share one return address */
};

#define CALL_PLACE_MASK ((UINT64_C(1) << RETURN_ADDRESS_BITS) - 1)

/* The state of an entry that is being cleared. It is no place. */
#define CALL_CLOSING UINT64_C(1)

/* In a state, this outlasts the call: only the entry's `thread` may claim it again. */
#define CALL_KEPT (CALL_PLACE_MASK + 1)
#define CALL_SERIAL_STEP (2 * CALL_KEPT)

/* A call's place is the address of the word that holds its return address, plus the number of timed
 * calls that jumped to it and share that word. */
struct open_call {
    _Atomic uint64_t state;   /* a serial number, CALL_KEPT and the place; 0 while free */
    _Atomic uint64_t started; /* 0 until the rest is filled in */
    struct thread *_Atomic thread;
    _Atomic uint16_t function;
    _Atomic uint16_t marks;  /* the sender's, and zeroed for each call */
    _Atomic uint32_t ticket; /* unless 0, some samples wait for its duration */
};

/* OPEN_CALLS of them, and then room for the last one's probes. NULL until timing is first used. */
extern struct open_call *open_calls;

#define OPEN_CALLS_SIZE ((OPEN_CALLS + OPEN_CALL_PROBES) * sizeof(struct open_call))

#define RELAXED_LOAD(object) atomic_load_explicit(object, memory_order_relaxed)
#define RELAXED_STORE(object, value) atomic_store_explicit(object, value, memory_order_relaxed)

/* 0 if the call cannot have one. `return_address` is the one that the call was entered with. */
static inline uint64_t call_place(uintptr_t word, uintptr_t return_address)
{
    unsigned depth = 0;
    for (; is_return_stub(return_address); depth++)
        return_address = return_stub_next(return_address);
    bool fits = depth < MOST_TAIL_CALLS && word % MOST_TAIL_CALLS == 0 &&
                (word | return_address) <= CALL_PLACE_MASK;
    return fits ? word + depth : 0;
}

static inline uintptr_t call_return_word(uint64_t state)
{
    return state & CALL_PLACE_MASK & -(uint64_t)MOST_TAIL_CALLS;
}

static inline struct open_call *open_calls_near(uint64_t place)
{
    return &open_calls[top_bits_of_hash(place, OPEN_CALL_BITS)];
}

/* The newest call at that place, or NULL. */
static inline struct open_call *open_call_at(uint64_t place)
{
    struct open_call *call = open_calls_near(place);
    for (const struct open_call *end = call + OPEN_CALL_PROBES; call < end; call++)
        if ((RELAXED_LOAD(&call->state) & CALL_PLACE_MASK) == place)
            return call;
    return NULL;
}

static inline void open_call_close(struct open_call *call)
{
    RELAXED_STORE(&call->started, 0);
    atomic_store_explicit(&call->state, RELAXED_LOAD(&call->state) & CALL_KEPT,
                          memory_order_release);
}

#endif
