/* Reads memory that may not be there, without faulting. Safe wherever memory_fetch is. */
#include "common/unwind/memory.h"

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

static inline bool move_window(struct memory *memory, uintptr_t address)
{
    uintptr_t block = address & -(uintptr_t)MEMORY_BLOCK;
    if (block && block != memory->block)
        memory->block = memory_fetch(memory, block) ? block : 0;
    return block && block == memory->block;
}

/* Whatever is mapped may be read, a sanitizer's red zones included. */
__attribute__((no_sanitize("address", "thread"))) static inline uint64_t
load(const struct memory *memory, uintptr_t address, bool whole_word)
{
    const uint8_t *at = memory->copy ? memory->copy + address % MEMORY_BLOCK : (void *)address;
    return whole_word ? *(const any_word *)at : *at;
}

static bool read_bytewise(struct memory *memory, uintptr_t address, size_t size, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++) {
        if (!move_window(memory, address + i))
            return false;
        sum |= load(memory, address + i, false) << (8 * i);
    }
    *value = sum;
    return true;
}

bool memory_read(struct memory *memory, uintptr_t address, size_t size, uint64_t *value)
{
    if (!move_window(memory, address))
        return false;
    if (address % MEMORY_BLOCK > MEMORY_BLOCK - sizeof(any_word))
        return read_bytewise(memory, address, size, value);
    *value = load(memory, address, true) & (UINT64_MAX >> (64 - 8 * size));
    return true;
}

uint64_t memory_peek(struct memory *memory, uintptr_t address, size_t size)
{
    uint64_t value = 0;
    return memory_read(memory, address, size, &value) ? value : 0;
}

void cursor_skip(struct cursor *cursor, uint64_t size)
{
    if (cursor->at > cursor->end || size > cursor->end - cursor->at)
        cursor->failed = true;
    else
        cursor->at += size;
}

uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uintptr_t at = cursor->at;
    uint64_t value = 0;
    cursor_skip(cursor, size);
    if (!cursor->failed && !memory_read(cursor->memory, at, size, &value))
        cursor->failed = true;
    return value;
}

static int64_t extend_sign(uint64_t value, size_t bits)
{
    return bits == 0 || bits >= 64 ? (int64_t)value
                                   : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

int64_t cursor_signed(struct cursor *cursor, size_t size)
{
    return extend_sign(cursor_unsigned(cursor, size), 8 * size);
}

static uint64_t read_leb(struct cursor *cursor, size_t *bits)
{
    uint64_t value = 0;
    for (*bits = 0; *bits < 64;) {
        uint64_t byte = cursor_unsigned(cursor, 1);
        value |= (byte & 0x7f) << *bits;
        *bits += 7;
        if (!(byte & 0x80))
            return value;
    }
    cursor->failed = true;
    return 0;
}

uint64_t cursor_uleb(struct cursor *cursor)
{
    size_t bits;
    return read_leb(cursor, &bits);
}

int64_t cursor_sleb(struct cursor *cursor)
{
    size_t bits;
    uint64_t value = read_leb(cursor, &bits);
    return extend_sign(value, bits);
}
