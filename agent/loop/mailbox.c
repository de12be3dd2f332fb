/* A few slots that host threads fill and the sender answers. */
#include "agent/loop/mailbox.h"

#include <stdatomic.h>

enum { SLOT_FREE, SLOT_FILLING, SLOT_POSTED, SLOT_ABANDONED, SLOT_ANSWERED };

static struct request slots[16];

struct request *mailbox_post(enum request_kind kind, uintptr_t value, int64_t deadline)
{
    for (;;) {
        for (struct request *slot = slots; slot < slots + LENGTH_OF(slots); slot++) {
            uint32_t state = SLOT_FREE;
            if (!atomic_compare_exchange_strong(&slot->state, &state, SLOT_FILLING))
                continue;
            slot->kind = kind;
            slot->value = value;
            slot->begun = false;
            slot->state = SLOT_POSTED;
            return slot;
        }
        if (sys_now() >= deadline)
            return NULL;
        sys_sleep_briefly();
    }
}

bool mailbox_wait(struct request *request, int64_t deadline)
{
    while (request->state == SLOT_POSTED && sys_wait(&request->state, SLOT_POSTED, deadline))
        continue;
    return request->state == SLOT_ANSWERED;
}

int mailbox_collect(struct request *request)
{
    uint32_t state = SLOT_POSTED;
    if (atomic_compare_exchange_strong(&request->state, &state, SLOT_ABANDONED))
        return -ETIMEDOUT;
    int result = request->result;
    request->state = SLOT_FREE;
    return result;
}

struct request *mailbox_next(struct request *request)
{
    for (request = request ? request + 1 : slots; request < slots + LENGTH_OF(slots); request++) {
        uint32_t state = request->state;
        if (state == SLOT_POSTED || state == SLOT_ABANDONED)
            return request;
    }
    return NULL;
}

void mailbox_answer(struct request *request, int result)
{
    uint32_t state = SLOT_POSTED;
    request->result = result;
    if (atomic_compare_exchange_strong(&request->state, &state, SLOT_ANSWERED))
        sys_wake(&request->state);
    else
        request->state = SLOT_FREE;
}

void mailbox_forget(void)
{
    bytes_zero(slots, sizeof slots);
}
