/* The stubs through which timed calls return. Safe everywhere.
 *
 * A timed function is called from a stub, so its return address is the stub's. Each stub is bound
 * to one function and one real return address, for ever. The way back therefore depends on nothing
 * that changes, whatever the host does with its stacks: longjmp, fork, or copying them about. */
#ifndef AGENT_UNWIND_RETURN_STUBS_H
#define AGENT_UNWIND_RETURN_STUBS_H

#define RETURN_STUB_BITS 13
#define RETURN_STUB_COUNT (1 << RETURN_STUB_BITS)
#define RETURN_STUB_SIZE 16
#define RETURN_INDEX_SCALE 2 /* a stub's offset over this fits 16 bits */
#define RETURN_KEY_SHIFT 16

/* Offsets of members, for the assembly. */
#define RETURN_SITE_CALLER 8
#define RETURN_STUBS_SITES 8

/* Each table of timed calls is indexed by the top bits of this product, in 32 bits. */
#define RETURN_HASH_FACTOR 0x61c88647

#ifndef __ASSEMBLER__
#include "agent/base/sys.h"

enum { RETURN_ADDRESS_BITS = 64 - RETURN_KEY_SHIFT };

/* In a key, it keeps the quick paths away: the return address is a stub, or `caller` is not set. */
enum { RETURN_NEEDS_CARE = 1 << (RETURN_KEY_SHIFT - 1) };

struct return_site {
    _Atomic uint64_t key;     /* the return address above the function's number; 0 while unbound */
    _Atomic uintptr_t caller; /* the same address, or after tail calls the first that is no stub */
};

struct return_stubs {
    intptr_t distance; /* from a stub to its site; the unwind rule reads it here */
    struct return_site *sites;
    uintptr_t code;
    _Atomic size_t code_size; /* 0 until timing is first used */
};

extern struct return_stubs return_stubs;

/* Sender. False when out of memory. */
bool return_stubs_open(uintptr_t code);

/* Hook. The stub for that call, bound if need be, or 0 if there is no room. */
uintptr_t return_stub_for(uint32_t function, uintptr_t return_address);

static inline size_t top_bits_of_hash(uint64_t key, unsigned bits)
{
    return (uint32_t)key * RETURN_HASH_FACTOR >> (32 - bits);
}

static inline bool is_return_stub(uintptr_t address)
{
    size_t size = return_stubs.code_size;
    return address - return_stubs.code < size;
}

/* This and its like take any address in a stub. */
static inline struct return_site *return_site_of(uintptr_t stub)
{
    return (struct return_site *)((stub & -(uintptr_t)RETURN_STUB_SIZE) +
                                  (uintptr_t)return_stubs.distance);
}

static inline uint32_t return_stub_function(uintptr_t stub)
{
    return return_site_of(stub)->key % RETURN_NEEDS_CARE;
}

/* Another stub, if one timed function jumped to another. */
static inline uintptr_t return_stub_next(uintptr_t stub)
{
    return return_site_of(stub)->key >> RETURN_KEY_SHIFT;
}

/* What any return address would be with nothing timed. */
static inline uintptr_t real_return_address(uintptr_t address)
{
    return is_return_stub(address) ? return_site_of(address)->caller : address;
}

#endif
#endif
