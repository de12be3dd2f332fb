/* Writes x86-64 stubs. Runs in the sender.
 *
 * A stub changes no register but the flags. It keeps what it must below the stack pointer, where
 * nothing lives at a function's entry and no signal writes, and so has no frame to unwind. */
#include "agent/base/sys.h"
#include "agent/patch/x86_64/emit.h"
#include "agent/patch/x86_64/stub_layout.h"
#include "common/code/prologue.h"

_Static_assert(STUB_ALIGNMENT == STUB_SIZE &&
                   offsetof(struct stub, origin.function) == STUB_FUNCTION,
               "the hooks find a stub's start, and its function");

_Static_assert(HEADER_COUNT_HOOK + HOOK_TO_SPLIT_CALLS == HEADER_SPLIT_CALLS &&
                   offsetof(struct split_calls, first_line) == SPLIT_FIRST_LINE &&
                   offsetof(struct split_calls, line_count) == SPLIT_LINE_COUNT &&
                   offsetof(struct split_calls, array) == SPLIT_ARRAY &&
                   offsetof(struct split_calls, lines[0].displacement) == SPLIT_DISPLACEMENTS &&
                   offsetof(struct split_calls, lines[0].slot_end) == SPLIT_SLOT_ENDS &&
                   sizeof(struct split_call) == 8 && sizeof(struct slot) == 8 &&
                   1 << SPLIT_LINE_BITS == CACHE_LINE_SIZE,
               "the entry's hook knows these");

_Static_assert(LAST_LANDING_OFFSET + LONG_JUMP_SIZE == offsetof(struct stub, origin) &&
                   (int)LANDING_PERIOD == STUB_SIZE,
               "the survey knows where a landing fits");

enum { CALL = 0xe8, JUMP = X86_LONG_JUMP, SHORT_JUMP = 0xeb, LEAVE = 0xc9, IDLE_PREFIX = 0x2e };
enum { NO_MOVED_CODE = UINT8_MAX };

/* Offsets in a site's stub. */
enum {
    SITE_ENTRY = 8,
    SITE_ARRAY = SITE_ENTRY + 10,
    SITE_INCREMENT = SITE_ARRAY + 8,
    SITE_END = SITE_INCREMENT + 9
};

bool stubs_exist(void)
{
    return true;
}

uint64_t stub_jump(uintptr_t from, uintptr_t to, size_t size)
{
    uint64_t distance = to - from - size;
    if (size == SHORT_JUMP_SIZE)
        return SHORT_JUMP | (distance & UINT8_MAX) << 8;
    uint64_t bytes = JUMP | (distance & UINT32_MAX) << 8;
    for (; size > LONG_JUMP_SIZE; size--)
        bytes = bytes << 8 | IDLE_PREFIX;
    return bytes;
}

uint64_t stub_swap_jump_and_call(uint64_t bytes)
{
    return bytes ^ (JUMP ^ CALL);
}

struct stub_slot stub_slot_of(uintptr_t address)
{
    enum { OPCODE_SIZE = 2 };
    const uint8_t *code = stub_at(address)->code;
    struct stub_slot slot;
    bytes_copy(&slot.array, code + SITE_ARRAY, sizeof slot.array);
    bytes_copy(&slot.index, code + SITE_INCREMENT + OPCODE_SIZE, sizeof slot.index);
    slot.index /= sizeof(struct slot);
    return slot;
}

static struct emitter begin(struct stub *stub, uintptr_t address, uintptr_t function)
{
    bytes_zero(stub, sizeof *stub);
    stub->origin.function = (int32_t)(function - address);
    stub->origin.moved_from = NO_MOVED_CODE;
    return (struct emitter){stub->code, sizeof stub->code, address, 0,
                            !is_in_reach(address, function)};
}

/* The displacement that ends an instruction. */
static void emit_target(struct emitter *out, uintptr_t target)
{
    emit_distance(out, emit_address(out) + sizeof(int32_t), target);
}

static void emit_jump(struct emitter *out, uintptr_t target)
{
    EMIT(out, JUMP);
    emit_target(out, target);
}

static void emit_call_through(struct emitter *out, uintptr_t pointer)
{
    EMIT(out, 0xff, 0x15);
    emit_target(out, pointer);
}

/* OPCODE offset(%rsp), %number */
static void emit_from_stack(struct emitter *out, uint8_t opcode, unsigned number, uint32_t offset)
{
    bool is_near = offset <= INT8_MAX;
    EMIT(out, number < 8 ? 0x48 : 0x4c, opcode, (is_near ? 0x44 : 0x84) | (number & 7) << 3, 0x24);
    emit_number(out, offset, is_near ? 1 : sizeof offset);
}

/* Follows the instructions before the function's jump. */
static bool read_prologue(struct prologue *prologue, const struct surveyed_function *plan)
{
    struct x86_instruction instruction;
    prologue_start(prologue);
    for (size_t at = 0; at < plan->jump_at; at += instruction.size)
        if (!x86_decode(&instruction, plan->original + at, plan->jump_at - at) ||
            !prologue_add(prologue, &instruction))
            return false;
    return true;
}

/* Registers come back first, so that the last instruction alone returns to the entry's state. */
static void emit_taking_back(struct emitter *out, const struct surveyed_function *plan)
{
    enum { MOV = 0x8b, LEA = 0x8d };
    struct prologue prologue;
    out->failed |= !read_prologue(&prologue, plan);
    for (unsigned number = 0; number < LENGTH_OF(prologue.pushed_at); number++)
        if (prologue.reloaded >> number & 1)
            emit_from_stack(out, MOV, number, prologue.depth - prologue.pushed_at[number]);
    if (prologue.has_frame)
        EMIT(out, LEAVE);
    else if (prologue.depth)
        emit_from_stack(out, LEA, X86_RSP, prologue.depth);
}

/* Instructions at their own address. */
struct moving {
    uintptr_t address;
    const uint8_t *bytes;
    size_t size;
    uintptr_t tail_jump;
};

static void emit_moved_instruction(struct emitter *out, const struct moving *code, size_t at,
                                   const struct x86_instruction *instruction)
{
    const uint8_t *bytes = code->bytes + at;
    uintptr_t end = code->address + at + instruction->size;
    if (instruction->is_direct) {
        if (instruction->flow == X86_JUMP)
            EMIT(out, JUMP);
        else
            EMIT(out, 0x0f, 0x80 | (instruction->opcode & 0x0f));
        emit_target(out,
                    code->tail_jump ? code->tail_jump : end + (uintptr_t)instruction->immediate);
    } else if (instruction->base == X86_RIP) {
        uintptr_t new_end = emit_address(out) + instruction->size;
        size_t rest = instruction->displacement_at + sizeof(int32_t);
        emit_bytes(out, bytes, instruction->displacement_at);
        emit_distance(out, new_end, end + (uintptr_t)instruction->displacement);
        emit_bytes(out, bytes + rest, instruction->size - rest);
    } else {
        emit_bytes(out, bytes, instruction->size);
    }
}

/* True if the last one falls through. */
static bool emit_copies(struct emitter *out, const struct moving *code)
{
    struct x86_instruction instruction = {0};
    for (size_t at = 0; at < code->size && !out->failed; at += instruction.size) {
        out->failed = !x86_decode(&instruction, code->bytes + at, code->size - at);
        if (!out->failed)
            emit_moved_instruction(out, code, at, &instruction);
    }
    return x86_falls_through(&instruction);
}

/* Only the last instruction can change its size. */
static void emit_moved(struct emitter *out, const struct moving *code)
{
    if (emit_copies(out, code))
        emit_jump(out, code->address + code->size);
}

/* A copy of its own saves the stub a jump, where there is room. */
static void emit_original(struct emitter *out, struct stub *stub,
                          const struct stub_function *function)
{
    struct emitter trial = *out;
    emit_moved(&trial, &(struct moving){function->entry, function->plan->original,
                                        function->plan->moved_size, function->tail_jump});
    if (trial.failed && function->original) {
        emit_jump(out, function->original);
        return;
    }
    stub->origin.moved_from = (uint8_t)out->size;
    stub->origin.moved_size = function->plan->moved_size;
    *out = trial;
}

static void emit_hook(struct emitter *out, const struct stub_route *route)
{
    EMIT(out, 0x48, 0xc7, 0x44, 0x24, 0xf8); /* movq $tag, -8(%rsp) */
    emit_number(out, (uint32_t)route->tag, sizeof route->tag);
    if (is_in_reach(emit_address(out) + LONG_JUMP_SIZE, route->hook)) {
        emit_jump(out, route->hook);
    } else {
        EMIT(out, 0xff, 0x25, 0, 0, 0, 0); /* jmp *0(%rip) */
        emit_number(out, route->hook, sizeof route->hook);
    }
}

/* Where a comparison with a number comes next, the flags are dead. */
bool stub_can_guard_at_jump(const struct surveyed_function *plan)
{
    enum { RAX_RCX_RDX_RSI_RDI = 1 << 0 | 1 << 1 | 1 << 2 | 1 << 6 | 1 << 7, COMPARE = 7 };
    struct prologue prologue;
    struct x86_instruction next;
    return plan->moved_size > plan->jump_at && read_prologue(&prologue, plan) &&
           !(prologue.written & RAX_RCX_RDX_RSI_RDI) &&
           x86_decode(&next, plan->original + plan->jump_at, plan->moved_size - plan->jump_at) &&
           next.map == X86_MAP_ONE_BYTE && (next.opcode & 0xfc) == 0x80 &&
           (next.reg & 7) == COMPARE;
}

static void emit_guard(struct emitter *out, const struct stub_route *route)
{
    const struct stub_guard *guard = route->guard;
    uint8_t *copy = out->bytes + out->size;
    emit_copies(out, &(struct moving){(uintptr_t)guard->start, guard->start,
                                      (size_t)(guard->end - guard->start), route->guard_exit});
    if (guard->value_start && !out->failed)
        bytes_copy(copy + (guard->value_start - guard->start), &route->guard_value,
                   (size_t)(guard->value_end - guard->value_start));
}

static uintptr_t write_guard_at_jump(struct stub *stub, uintptr_t address,
                                     const struct stub_function *function,
                                     const struct stub_route *route)
{
    const struct surveyed_function *plan = function->plan;
    struct moving rest = {function->entry + plan->jump_at, plan->original + plan->jump_at,
                          (size_t)plan->moved_size - plan->jump_at, function->tail_jump};
    struct emitter out = begin(stub, address, rest.address);
    emit_guard(&out, route);
    stub->origin.moved_from = (uint8_t)out.size;
    stub->origin.moved_size = (uint8_t)rest.size;
    emit_moved(&out, &rest);
    return out.failed ? 0 : address;
}

uintptr_t stub_write_route(struct stub *stub, uintptr_t address, uintptr_t header,
                           const struct stub_function *function, const struct stub_route *route)
{
    if (route->guards_at_jump)
        return write_guard_at_jump(stub, address, function, route);
    struct emitter out = begin(stub, address, function->entry);
    if (route->is_first) {
        emit_taking_back(&out, function->plan);
        stub->origin.entry_from = (uint8_t)out.size;
        stub->origin.jump_at = function->plan->jump_at;
    }
    if (route->counts)
        emit_call_through(&out, header + HEADER_COUNT_HOOK);
    if (route->guard)
        emit_guard(&out, route);
    if (route->hook)
        emit_hook(&out, route);
    else
        emit_original(&out, stub, function);
    return out.failed ? 0 : address;
}

/* One instruction adds, so a signal handler's calls are not lost. JRCXZ and INC would be shorter,
 * but are slow on Intel. */
uintptr_t stub_write_site(struct stub *stub, uintptr_t address, uintptr_t header,
                          const struct stub_function *callee, const struct stub_slot *slot)
{
    struct emitter out = begin(stub, address, callee->entry);
    emit_call_through(&out, header + HEADER_SLOTS_HOOK);
    EMIT(&out, SHORT_JUMP, SITE_INCREMENT - SITE_ENTRY);

    EMIT(&out, 0x48, 0x89, 0x4c, 0x24, 0xf0); /* mov %rcx, -16(%rsp) */
    EMIT(&out, 0x64, 0x48, 0x8b, 0x0c, 0x25); /* mov %fs:array, %rcx */
    emit_number(&out, (uint32_t)slot->array, sizeof slot->array);
    EMIT(&out, 0x84, 0xc9);                     /* test %cl, %cl */
    EMIT(&out, 0x74, (uint8_t)-SITE_INCREMENT); /* jz to the call above */
    EMIT(&out, 0x83, 0x81);                     /* addl $1, index(%rcx) */
    emit_number(&out, slot->index * sizeof(struct slot), sizeof(int32_t));
    EMIT(&out, 1);
    EMIT(&out, 0x74, (uint8_t)-SITE_END);     /* jz to the call above */
    EMIT(&out, 0x48, 0x8b, 0x4c, 0x24, 0xf0); /* mov -16(%rsp), %rcx */
    emit_original(&out, stub, callee);
    return out.failed ? 0 : address + SITE_ENTRY;
}

/* A call has been made by the time that its stub runs, so that stands for the entry called. */
uintptr_t stub_write_tap(struct stub *stub, uintptr_t address, uintptr_t header, uintptr_t function,
                         const struct tap *tap, uintptr_t place)
{
    uint64_t bytes = 0;
    bytes_copy(&bytes, tap->original, LONG_JUMP_SIZE);
    uintptr_t called =
        tap->is_call ? x86_long_jump_target(place, stub_swap_jump_and_call(bytes)) : 0;
    struct emitter out = begin(stub, address, called ? called : place);
    emit_call_through(&out, header + HEADER_TAP_HOOK);
    if (called) {
        emit_jump(&out, called);
    } else {
        stub->origin.moved_from = (uint8_t)out.size;
        stub->origin.moved_size = tap->size;
        emit_moved(&out, &(struct moving){place, tap->original, tap->size, 0});
    }
    _Static_assert(TAP_DEPTH == TAP_CALLEE + sizeof function, "one follows the other");
    out.size = TAP_CALLEE;
    emit_number(&out, function + 1, sizeof function);
    emit_number(&out, tap->depth + (called ? sizeof called : 0), sizeof(uint64_t));
    return out.failed ? 0 : address;
}

uintptr_t stub_write_jump(struct stub *stub, uintptr_t address, uintptr_t function)
{
    struct emitter out = begin(stub, address, function);
    emit_jump(&out, function);
    return out.failed ? 0 : address;
}

bool stub_write_landing(uintptr_t address, uintptr_t place, uintptr_t to)
{
    struct emitter out = begin(stub_at(address), (uintptr_t)stub_at(address), place);
    out.size = address % STUB_SIZE;
    emit_jump(&out, to);
    return !out.failed;
}

bool stub_write_moved(uintptr_t address, uintptr_t place, const uint8_t *bytes, size_t size)
{
    struct stub *stub = stub_at(address);
    struct emitter out = begin(stub, address, place);
    stub->origin.moved_from = 0;
    stub->origin.moved_size = (uint8_t)size;
    emit_moved(&out, &(struct moving){place, bytes, size, 0});
    return !out.failed;
}
