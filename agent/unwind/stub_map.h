/* Knows where the patcher's stubs are, and what each stands for. The sender adds and removes; the
 * rest is safe everywhere, for an address that a thread is at or will return to. */
#ifndef AGENT_UNWIND_STUB_MAP_H
#define AGENT_UNWIND_STUB_MAP_H

#include "agent/base/sys.h"

enum { STUB_SIZE = 64, STUB_HEADER_SIZE = 8 * STUB_SIZE };

/* Each address in a stub stands for one in its function, where the registers and the stack would
 * mean the same. Unwinders go on from there. Offsets are in the stub. */
struct stub_origin {
    int32_t function;   /* from the stub */
    uint8_t entry_from; /* before this, it stands for the function's jump */
    uint8_t jump_at;
    uint8_t moved_from; /* from here, for the function's own first instructions */
    uint8_t moved_size;
};

struct stub {
    uint8_t code[STUB_SIZE - sizeof(struct stub_origin)];
    struct stub_origin origin;
};

/* A region of stubs, which begins with its .eh_frame_hdr, and the code that jumps into it. */
struct stub_region {
    uintptr_t start;
    uintptr_t end;
    uintptr_t code_start;
    uintptr_t code_end;
};

/* False if there are too many. */
bool stub_map_add(const struct stub_region *region);
void stub_map_remove(uintptr_t start);

/* The instruction that an address in a stub stands for. 0 outside stubs. */
uintptr_t stub_map_original(uintptr_t address);

/* The stub that the instruction at `address` jumps to, as a relay does, or 0. `bytes` are the five
 * there. */
uintptr_t stub_map_follow(uintptr_t address, uint64_t bytes);

/* The region that has that address among its stubs or its code. */
bool stub_map_find(uintptr_t address, struct stub_region *region);

#endif
