/* Writes bytes that are meant for some address. Runs in the sender. */
#ifndef AGENT_PATCH_EMIT_H
#define AGENT_PATCH_EMIT_H

#include "agent/patch/stubs.h"

/* The last words of a region's header hold the hooks' addresses, and what they need. */
enum {
    HEADER_SPLIT_CALLS = STUB_HEADER_SIZE - 32,
    HEADER_COUNT_HOOK = STUB_HEADER_SIZE - 24,
    HEADER_SLOTS_HOOK = STUB_HEADER_SIZE - 16,
    HEADER_TAP_HOOK = STUB_HEADER_SIZE - 8,
};

/* Running out of room or of reach sets `failed`: check once, at the end. */
struct emitter {
    uint8_t *bytes;
    size_t capacity;
    uintptr_t address;
    size_t size;
    bool failed;
};

#define EMIT(emitter, ...)                                                                         \
    emit_bytes(emitter, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void emit_number(struct emitter *out, uint64_t number, size_t size)
{
    out->failed |= out->size + size > out->capacity;
    for (size_t i = 0; i < size && !out->failed; i++)
        out->bytes[out->size++] = (uint8_t)(number >> (8 * i));
}

static inline void emit_bytes(struct emitter *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        emit_number(out, bytes[i], 1);
}

static inline uintptr_t emit_address(const struct emitter *out)
{
    return out->address + out->size;
}

static inline bool is_in_reach(uintptr_t from, uintptr_t to)
{
    return (int64_t)(to - from) == (int32_t)(to - from);
}

/* Four bytes that hold the distance from `from`. */
static inline void emit_distance(struct emitter *out, uintptr_t from, uintptr_t to)
{
    out->failed |= !is_in_reach(from, to);
    emit_number(out, to - from, sizeof(int32_t));
}

#endif
