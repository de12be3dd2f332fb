/* Reads memory that may not be there, without faulting. Signal handler or sender. */
#include "agent/unwind/memory.h"

#include <fcntl.h>
#include <sys/uio.h>

#include "agent/base/sys.h"

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

static bool sigprocmask_probes;

/* Linux fetches the mask before it rejects the operation, so the error tells whether it could.
 * Unlike process_vm_readv, this call is cheap and passes nearly every seccomp filter. */
static long probe(uintptr_t address)
{
    return sys_call(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t));
}

void memory_init(void)
{
    sigprocmask_probes = probe(-(uintptr_t)MEMORY_BLOCK) == -EFAULT;
}

void memory_open(struct memory *memory, uint8_t *copy)
{
    bytes_zero(memory, sizeof(*memory));
    memory->copy = copy;
}

static long copy_from_self(void *to, uintptr_t from, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)from, size};
    /* By thread id, because the main thread may have ended. */
    return sys_call(SYS_process_vm_readv, sys_call(SYS_gettid), &local, 1, &remote, 1, 0);
}

static long copy_through_pipe(void *to, uintptr_t from, size_t size)
{
    int ends[2] = {-1, -1};
    long result = sys_call(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK);
    if (result == 0)
        result = sys_call(SYS_write, ends[1], from, size);
    if (result > 0)
        result = sys_call(SYS_read, ends[0], to, size);
    sys_close(ends[0]);
    sys_close(ends[1]);
    return result;
}

static bool copy_block(uint8_t *to, uintptr_t block)
{
    long copied = copy_from_self(to, block, MEMORY_BLOCK);
    if (copied < 0 && copied != -EFAULT)
        copied = copy_through_pipe(to, block, MEMORY_BLOCK);
    return copied == MEMORY_BLOCK;
}

static bool is_readable(struct memory *memory, uintptr_t block)
{
    uintptr_t *probed = &memory->probed[block / MEMORY_BLOCK % PROBES_KEPT];
    char byte;
    if (*probed != block &&
        (sigprocmask_probes ? probe(block) == -EINVAL : copy_from_self(&byte, block, 1) == 1))
        *probed = block;
    return *probed == block;
}

static bool move_window(struct memory *memory, uintptr_t address)
{
    uintptr_t block = address & -(uintptr_t)MEMORY_BLOCK;
    memory->size = 0;
    if (!block || !(memory->copy ? copy_block(memory->copy, block) : is_readable(memory, block)))
        return false;
    memory->start = block;
    memory->size = MEMORY_BLOCK;
    return true;
}

static inline bool in_window(const struct memory *memory, uintptr_t address, size_t size)
{
    uintptr_t offset = address - memory->start;
    return offset < memory->size && size <= memory->size - offset;
}

/* Whatever is mapped may be read, a sanitizer's red zones included. */
__attribute__((no_sanitize("address", "thread"))) static inline uint64_t
load(const struct memory *memory, uintptr_t address, bool whole_word)
{
    const uint8_t *at = memory->copy ? memory->copy + (address - memory->start) : (void *)address;
    return whole_word ? *(const any_word *)at : *at;
}

static bool read_bytewise(struct memory *memory, uintptr_t address, size_t size, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++) {
        if (!in_window(memory, address + i, 1) && !move_window(memory, address + i))
            return false;
        sum |= load(memory, address + i, false) << (8 * i);
    }
    *value = sum;
    return true;
}

bool memory_read(struct memory *memory, uintptr_t address, size_t size, uint64_t *value)
{
    if (!in_window(memory, address, 1) && !move_window(memory, address))
        return false;
    if (!in_window(memory, address, sizeof(any_word)))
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
