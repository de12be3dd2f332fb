/* Writes the start of a region of stubs: an unwind table for the host's own unwinder, and the
 * hooks' addresses. Runs in the sender.
 *
 * The table has two entries, for every stub and for every relay. Each says that its "caller" is the
 * code that it stands for, interrupted with the same registers. */
#include "agent/base/sys.h"
#include "agent/patch/x86_64/emit.h"
#include "common/unwind/frame.h"

enum { PE_UDATA4 = 0x03, PE_PCREL_SDATA4 = 0x1b, PE_DATAREL_SDATA4 = 0x3b };
enum { CFA_NOP = 0x00, CFA_DEF_CFA = 0x0c, CFA_VAL_EXPRESSION = 0x16 };
enum {
    OP_CONST1U = 0x08,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_SWAP = 0x16,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHRA = 0x26,
    OP_BRA = 0x28,
    OP_GE = 0x2a,
    OP_LE = 0x2c,
    OP_LT = 0x2d,
    OP_BREG0 = 0x70,
    OP_DEREF_SIZE = 0x94,
};

/* Pieces of expressions, each of which pushes one value. */
#define PC(plus) OP_BREG0 + REGISTER_PC, plus
#define OFFSET PC(0), OP_CONST1U, STUB_SIZE - 1, OP_AND
#define STUB PC(0), OFFSET, OP_MINUS
#define FIELD_ADDRESS(name) STUB, OP_PLUS_UCONST, offsetof(struct stub, origin.name)
#define FIELD(name) FIELD_ADDRESS(name), OP_DEREF_SIZE, 1
#define SIGNED_WORD_AT(...)                                                                        \
    __VA_ARGS__, OP_DEREF_SIZE, 4, OP_CONST1U, 32, OP_SHL, OP_CONST1U, 32, OP_SHRA

/* clang-format off */
static const uint8_t from_relay[] = {SIGNED_WORD_AT(PC(1)), PC(LONG_JUMP_SIZE), OP_PLUS};

/* As stub_map_original. */
static const uint8_t from_stub[] = {
    OFFSET, FIELD(moved_from), OP_MINUS, FIELD(moved_size),
    OP_OVER, OP_OVER, OP_LE, OP_BRA, 1, 0, OP_SWAP, OP_DROP, /* the lesser */
    OFFSET, FIELD(moved_from), OP_GE, OP_MUL,
    OFFSET, FIELD(entry_from), OP_LT, FIELD(jump_at), OP_MUL, OP_PLUS,
    SIGNED_WORD_AT(FIELD_ADDRESS(function)), OP_PLUS, STUB, OP_PLUS,
};
/* clang-format on */

enum { FRAMES_START = 32 };

static void end_entry(struct emitter *out, size_t start)
{
    while (out->size % sizeof(uint32_t) && !out->failed)
        EMIT(out, CFA_NOP);
    uint32_t length = (uint32_t)(out->size - start - sizeof length);
    bytes_copy(out->bytes + start, &length, sizeof length);
}

static void emit_common_entry(struct emitter *out)
{
    emit_number(out, 0, 2 * sizeof(uint32_t));
    EMIT(out, 1, 'z', 'R', 'S', 0, 1, 0x78 /* -8 */, REGISTER_RETURN, 1, PE_PCREL_SDATA4);
    EMIT(out, CFA_VAL_EXPRESSION, REGISTER_SP, 2, OP_BREG0 + REGISTER_SP, 0);
    end_entry(out, FRAMES_START);
}

struct covered {
    uintptr_t start;
    size_t size;
    const uint8_t *expression;
    size_t expression_size;
    uint8_t frame_id; /* libgcc tells frames apart by their CFA, so each has one that no call has */
};

static void emit_entry(struct emitter *out, struct emitter *index, const struct covered *covered)
{
    size_t start = out->size;
    emit_distance(index, out->address, covered->start);
    emit_distance(index, out->address, emit_address(out));
    emit_number(out, 0, sizeof(uint32_t));
    emit_number(out, out->size - FRAMES_START, sizeof(uint32_t));
    emit_distance(out, emit_address(out), covered->start);
    emit_number(out, covered->size, sizeof(uint32_t));
    EMIT(out, 0, CFA_DEF_CFA, REGISTER_SP, covered->frame_id, CFA_VAL_EXPRESSION, REGISTER_RETURN);
    EMIT(out, 0x80 | (covered->expression_size & 0x7f), (uint8_t)(covered->expression_size >> 7));
    emit_bytes(out, covered->expression, covered->expression_size);
    end_entry(out, start);
}

void stub_write_header(uintptr_t header, size_t region_size, uintptr_t code, size_t code_size)
{
    _Static_assert(sizeof from_stub + sizeof from_relay + 160 < HEADER_SPLIT_CALLS, "it fits");
    const struct covered stubs = {header, region_size, from_stub, sizeof from_stub, 4};
    const struct covered relays = {code, code_size, from_relay, sizeof from_relay, 2};
    struct emitter index = {(uint8_t *)header, FRAMES_START, header, 0, false};
    struct emitter out = {(uint8_t *)header, HEADER_SPLIT_CALLS, header, FRAMES_START, false};
    EMIT(&index, 1, PE_PCREL_SDATA4, PE_UDATA4, PE_DATAREL_SDATA4);
    emit_distance(&index, emit_address(&index), header + FRAMES_START);
    emit_number(&index, 2, sizeof(uint32_t));
    emit_common_entry(&out);
    emit_entry(&out, &index, header < code ? &stubs : &relays);
    emit_entry(&out, &index, header < code ? &relays : &stubs);
}

void stub_write_hooks(uintptr_t header, const struct stub_hooks *hooks,
                      const struct split_calls *split_calls)
{
    *(const struct split_calls *_Atomic *)(header + HEADER_SPLIT_CALLS) = split_calls;
    *(uintptr_t *)(header + HEADER_COUNT_HOOK) = hooks->entry;
    *(uintptr_t *)(header + HEADER_SLOTS_HOOK) = hooks->slots;
    *(uintptr_t *)(header + HEADER_TAP_HOOK) = hooks->tap;
}
