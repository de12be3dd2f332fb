/* The way into a timed call, and the way out. Runs in the hook.
 *
 * The function finds the stack as its caller left it, so arguments there stay in place, and no
 * register changes but the flags. Calls and returns stay paired, so both are predicted.
 *
 * A call that finds all that it needs at the first try is dealt with here, as hook.c would. Any
 * other goes there with nothing changed. That side is built without vector registers, and needs no
 * stack alignment. */
#include "agent/sources/latency/hook_layout.h"
#include "agent/unwind/return_stubs.h"
#include "asm.h"

#define SCRATCH_SIZE 72

.macro save_scratch
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
.endm

/* Leaves the flags alone. */
.macro restore_scratch
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
.endm

.macro move_stack bytes
    lea \bytes(%rsp), %rsp
    .cfi_adjust_cfa_offset -(\bytes)
.endm

/* In the red zone, below the words that the stubs and hook.c use. */
.macro keep registers:vararg
    .set slot, -32
    .irp register, \registers
    mov %\register, slot(%rsp)
    .set slot, slot - 8
    .endr
.endm

.macro take_back registers:vararg
    .set slot, -32
    .irp register, \registers
    mov slot(%rsp), %\register
    .set slot, slot - 8
    .endr
.endm

/* As top_bits_of_hash. */
.macro hash value, bits, result
    imul $RETURN_HASH_FACTOR, \value, \result
    shr $(32 - \bits), \result
.endm

/* As open_calls_near. The result is in %rREGISTER. */
.macro find_call place, register
    hash \place, OPEN_HASH_BITS, %e\register
    shl $OPEN_SIZE_BITS, %e\register
    add open_calls(%rip), %r\register
.endm

.macro find_mine result, otherwise
    mov own_timed_thread@gottpoff(%rip), \result
    mov %fs:(\result), \result
    test \result, \result
    jz \otherwise
.endm

    .section .rodata
    .p2align 3
call_kept:
    .quad 1 << 48
call_serial_step:
    .quad 2 << 48

    .text

#define TAG -8(%rsp)
#define RETURN_WORD (%rsp)

/* A patch_hook's code. The original's address takes the tag's place. */
    .p2align 6
INTERNAL(timing_entry)
    keep rax, rcx, rdx, rsi
    find_mine %rsi, .Lenter_declined
    test %rsp, timing_declined_bits(%rip)
    jnz .Lenter_declined

    /* The stub must be bound already, and need no care. */
    mov RETURN_WORD, %rax
    shl $RETURN_KEY_SHIFT, %rax
    or TAG, %rax
    hash %eax, RETURN_STUB_BITS, %edx
    shl $4, %edx
    add return_stubs + RETURN_STUBS_SITES(%rip), %rdx
    cmp (%rdx), %rax
    jne .Lenter_declined
    sub return_stubs(%rip), %rdx
    mov %rdx, RETURN_WORD

    mov TIMED_SERIAL(%rsi), %rdx
    add call_serial_step(%rip), %rdx
    mov %rdx, TIMED_SERIAL(%rsi)
    or %rsp, %rdx
    find_call %esp, cx
    mov OPEN_STATE(%rcx), %rax
    cmp call_kept(%rip), %rax
    jne .Lclaim_among_threads

    /* Only a signal handler can race for an entry that this thread keeps. */
    mov TIMED_THREAD(%rsi), %rsi
    cmp %rsi, OPEN_THREAD(%rcx)
    jne .Lentry_is_taken
    or %rax, %rdx
    cmpxchg %rdx, OPEN_STATE(%rcx)
    jne .Lentry_is_taken

.Lfill_entry:
    mov TAG, %rax
    mov %rax, OPEN_FUNCTION(%rcx) /* with no marks and no ticket */
    imul $FUNCTION_SIZE, %eax, %eax
    add timed_functions(%rip), %rax
    mov FUNCTION_NEXT(%rax), %rax
    mov %rax, TAG
    cmp THREAD_OUTERMOST(%rsi), %rcx
    jne .Lnote_outermost
.Lstart_clock:
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
    mov %rax, OPEN_STARTED(%rcx)
    take_back rax, rcx, rdx, rsi
.Lgo_to_stub:
    .cfi_remember_state
    move_stack 8
    jmp *-8(%rsp) /* whose call writes the same word again */
    .cfi_restore_state

.Lnote_outermost:
    mov THREAD_OUTERMOST(%rsi), %rax
    test %rax, %rax
    jz 1f
    cmp %rsi, OPEN_THREAD(%rax)
    jne 1f
    mov OPEN_STATE(%rax), %rax
    shl $16, %rax
    shr $16, %rax
    cmp %rsp, %rax
    jae .Lstart_clock
1:  mov %rcx, THREAD_OUTERMOST(%rsi)
    jmp .Lstart_clock

.Lclaim_among_threads:
    cmpb $0, TIMED_MAY_KEEP(%rsi)
    jne .Lentry_is_taken /* hook.c does the keeping */
    xor %eax, %eax
    lock cmpxchg %rdx, OPEN_STATE(%rcx)
    jne .Lentry_is_taken
    mov TIMED_THREAD(%rsi), %rsi
    mov %rsi, OPEN_THREAD(%rcx)
    jmp .Lfill_entry

.Lentry_is_taken:
    mov RETURN_WORD, %rax
    add return_stubs(%rip), %rax
    mov RETURN_SITE_CALLER(%rax), %rax
    mov %rax, RETURN_WORD
.Lenter_declined:
    take_back rax, rcx, rdx, rsi
    move_stack -8
    save_scratch
    lea SCRATCH_SIZE(%rsp), %rdi
    call timing_enter
    test %al, %al
    restore_scratch
    move_stack 8
    jnz .Lgo_to_stub
    jmp *TAG
END(timing_entry)

/* A struct timed_return. */
#undef RETURN_WORD
#define COUNTER -24(%rsp)
#define STUB_INDEX -16(%rsp)
#define RETURN_WORD -8(%rsp)

#define SHORTCUT(array, member) TIMED_SHORTCUT_##array + 8 * 26 * 32 + member(%rdi, %rcx, 8)
#define CELL(member) TIMED_HISTOGRAMS + CELL_##member(%rdi, %rcx)

/* Comes from a stub, which has put its index where the tag was. */
    .p2align 6
    .fill 60, 1, 0xcc
    .long return_stubs - . /* for the stubs' unwind rule */
    .type timing_exit, @function
timing_exit:
    .cfi_startproc
    .cfi_def_cfa_offset 0
    cmpq $-1, timing_declined_bits(%rip)
    je .Lleave_unread
    keep rax, rcx, rdx, rsi, rdi, r8, r9
    rdtsc
    shl $32, %rdx
    or %rax, %rdx
    mov %rdx, COUNTER

    /* The call, in %rsi, must be of this stub's function, with no mark or ticket. */
    lea RETURN_WORD, %rcx
    find_call %ecx, si
    xor OPEN_STATE(%rsi), %rcx
    shl $16, %rcx
    jnz .Lleave_declined
    movzwl STUB_INDEX, %eax
    mov return_stubs + RETURN_STUBS_SITES(%rip), %r8
    mov (%r8, %rax, RETURN_INDEX_SCALE), %r8
    movzwl %r8w, %r9d
    cmp OPEN_FUNCTION(%rsi), %r9
    jne .Lleave_declined

    /* Its nanoseconds, in %rdx. */
    sub OPEN_STARTED(%rsi), %rdx
    cmp $CLOCK_QUICK_TICKS, %rdx
    jae .Lleave_declined
    imul call_clock + CLOCK_SCALE(%rip), %rdx
    shr $32, %rdx

    /* As duration_bucket and shortcut_place, in %rcx. Each step of this costs a cycle in full. */
    find_mine %rdi, .Lleave_declined
    mov %edx, %ecx
    or $32, %ecx
    lzcnt %ecx, %ecx
    shlx %ecx, %edx, %eax
    shr $26, %eax
    shl $5, %ecx
    sub %rcx, %rax
    or TIMED_CURSOR(%rdi), %r9d
    hash %r9d, TIMED_SHORTCUT_BITS, %ecx
    add %rax, %rcx

    /* The shortcut must be this round's, and the call must set no record. */
    mov TIMED_PENDING(%rdi), %rax
    or TIMED_ROUND(%rdi), %r9
    cmp SHORTCUT(KEYS, 0), %r9
    jne .Lleave_declined
    cmp SHORTCUT(ENDS, SHORTCUT_LIMIT), %edx
    jae .Lleave_declined
    mov SHORTCUT(ENDS, SHORTCUT_CELL), %ecx

    /* It becomes the pending call, and the one before goes to its cell. */
    shl $32, %rdx
    or %rcx, %rdx
    cmpxchg %rdx, TIMED_PENDING(%rdi)
    jne .Lleave_declined
    mov %eax, %ecx
    shr $32, %rax
    add %rax, CELL(TOTAL)
    incq CELL(CALLS)

    movq $0, OPEN_STARTED(%rsi)
    mov call_kept(%rip), %rax
    and %rax, OPEN_STATE(%rsi)
    shr $RETURN_KEY_SHIFT, %r8
    mov %r8, RETURN_WORD
    take_back rax, rcx, rdx, rsi, rdi, r8, r9
    .cfi_remember_state
    move_stack -8
    ret
    .cfi_restore_state

.Lleave_unread:
    movq $0, COUNTER
    jmp 1f
.Lleave_declined:
    take_back rax, rcx, rdx, rsi, rdi, r8, r9
1:  move_stack -24
    save_scratch
    lea SCRATCH_SIZE(%rsp), %rdi
    call timing_leave
    restore_scratch
    move_stack 16
    ret
END(timing_exit)

#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const1u 0x08
#define DW_OP_const1s 0x09
#define DW_OP_dup 0x12
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_shl 0x24
#define DW_OP_shra 0x26
#define DW_OP_breg_rsp 0x77
#define DW_OP_deref_size 0x94
#define MINUS_8 0x78 /* as a signed LEB128 */
#define RSP 7
#define RETURN 16

#define JUMP_DISTANCE_AT 12

/* Replaces an address with the one that the 32-bit distance stored there leads to. */
#define FOLLOW                                                                                     \
    DW_OP_dup, DW_OP_deref_size, 4, DW_OP_const1u, 32, DW_OP_shl, DW_OP_const1u, 32, DW_OP_shra,   \
        DW_OP_plus

/* One rule lets the host's unwinder through all of the stubs. It finds the stub by the word below
 * the stack pointer, then by its jump the word before timing_exit, and by that the stub's site. A
 * stub has no frame, but libgcc tells frames apart by their CFA, so it gets one that no call has.
 *
 * They have a section to themselves, whose pages are not read until something is timed. */
    .section .text.unlikely.return_stubs, "ax", @progbits
    .p2align 4
    .type timed_call, @function
timed_call:
    .cfi_startproc
    .cfi_def_cfa %rsp, 4
    .cfi_escape DW_CFA_val_expression, RSP, 2, DW_OP_breg_rsp, 0
    .cfi_escape DW_CFA_expression, RETURN, 33
    .cfi_escape DW_OP_breg_rsp, MINUS_8, DW_OP_deref, DW_OP_const1s, 256 - RETURN_STUB_SIZE
    .cfi_escape DW_OP_and, DW_OP_dup, DW_OP_plus_uconst, JUMP_DISTANCE_AT, FOLLOW, FOLLOW
    .cfi_escape DW_OP_deref, DW_OP_plus, DW_OP_plus_uconst, RETURN_SITE_CALLER
    .fill RETURN_STUB_SIZE, 1, 0xcc /* unwinders look one byte before a return address */

    .globl return_stub_code
    .hidden return_stub_code
return_stub_code:
    .set number, 0
    .rept RETURN_STUB_COUNT
    call *-16(%rsp)
    movw $number * RETURN_STUB_SIZE / RETURN_INDEX_SCALE, -16(%rsp)
    .byte 0xe9 /* jmp, always in its long form */
    .long timing_exit - . - 4
    .set number, number + 1
    .endr
END(timed_call)

    .section .note.GNU-stack, "", @progbits
