/* The code that a patched function jumps to. Each CPU's stubs.c writes it. Only the sender uses
 * this, but for the last. */
#ifndef AGENT_PATCH_STUBS_H
#define AGENT_PATCH_STUBS_H

#include "agent/patch/split_calls.h"
#include "agent/unwind/stub_map.h"

struct stub_function {
    uintptr_t entry;
    const struct surveyed_function *plan;
    uintptr_t tail_jump; /* where a jump among its moved instructions is to go instead, or 0 */
    uintptr_t original;  /* a stub with only those instructions, or 0 while writing that one */
};

/* Instructions that tell whether a call needs its hook. They read only the first three arguments,
 * and change only the flags, the register of a result and that of a fourth argument. Their one
 * jump, a conditional one, goes to `exit`; to fall through is to run the original.
 */
struct stub_guard {
    const uint8_t *start;
    const uint8_t *end;
    void (*exit)(void);
    const uint8_t *value_start; /* of the bytes that the copy gives its `guard_value` */
    const uint8_t *value_end;
};

/* What a stub does before the original. */
struct stub_route {
    bool is_first; /* the function's own jump leads here */
    bool counts;
    uintptr_t hook; /* goes there instead of to the original */
    int32_t tag;
    const struct stub_guard *guard; /* is copied, if there is no hook */
    int64_t guard_value;
    bool guards_at_jump;  /* with nothing taken back, and nothing else done */
    uintptr_t guard_exit; /* where the copy's jump goes */
};

/* A call site's count on one thread. Its stub asks for help when `count` wraps. */
struct slot {
    volatile uint32_t count;
    uint32_t collected; /* the sender's */
};

/* Which of those a stub adds to. */
struct stub_slot {
    int32_t array; /* where a thread keeps its pointer to the counts, from its thread pointer */
    uint32_t index;
};

static inline struct stub *stub_at(uintptr_t address)
{
    return (struct stub *)(address - address % STUB_SIZE);
}

/* Whether this CPU has stubs at all. Without, nothing else here does anything. */
bool stubs_exist(void);

/* Whether a guard may run at the function's jump: it finds its arguments there, and the function
 * needs nothing that it changes. */
bool stub_can_guard_at_jump(const struct surveyed_function *plan);

/* These write a stub for `address`, in the region that starts at `header`. They return where it is
 * entered, or 0 if the code is out of reach. */
uintptr_t stub_write_route(struct stub *stub, uintptr_t address, uintptr_t header,
                           const struct stub_function *function, const struct stub_route *route);
uintptr_t stub_write_site(struct stub *stub, uintptr_t address, uintptr_t header,
                          const struct stub_function *callee, const struct stub_slot *slot);

/* Counts a call of `function`, and goes on with the tap's own instruction, which is at `place`. */
uintptr_t stub_write_tap(struct stub *stub, uintptr_t address, uintptr_t header, uintptr_t function,
                         const struct tap *tap, uintptr_t place);

/* A long jump to the function, which may be sent elsewhere later. */
uintptr_t stub_write_jump(struct stub *stub, uintptr_t address, uintptr_t function);

/* A long jump at `address`, which need not be the start of its stub. It stands for `place`. */
bool stub_write_landing(uintptr_t address, uintptr_t place, uintptr_t to);

/* Runs the instruction of `place`, and goes back to the one after it. */
bool stub_write_moved(uintptr_t address, uintptr_t place, const uint8_t *bytes, size_t size);

/* What counting stubs call, as hook.S describes each. */
struct stub_hooks {
    uintptr_t entry;
    uintptr_t slots;
    uintptr_t tap;
};

/* `split_calls` may be NULL. */
void stub_write_hooks(uintptr_t header, const struct stub_hooks *hooks,
                      const struct split_calls *split_calls);

/* An .eh_frame_hdr for the stubs and for the relays in the code. */
void stub_write_header(uintptr_t header, size_t region_size, uintptr_t code, size_t code_size);

/* Encodes a jump of SHORT_JUMP_SIZE, or of LONG_JUMP_SIZE to eight, as a little-endian number. */
uint64_t stub_jump(uintptr_t from, uintptr_t to, size_t size);

/* Turns a long jump into a call to the same place, or back. */
uint64_t stub_swap_jump_and_call(uint64_t bytes);

/* The slot of the site's stub that holds this address. */
struct stub_slot stub_slot_of(uintptr_t address);

#endif
