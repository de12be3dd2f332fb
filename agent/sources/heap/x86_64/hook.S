/* The hooks at an allocator's entries. Runs in the hook.
 *
 * A block that is not sampled costs a subtraction, and its free a look at one byte. Then the hook
 * jumps to the function, and leaves no frame. The commonest hooks have a guard, which the
 * patcher copies into the function's own stub.
 *
 * A hook changes no register that the function would not, since a program with its own allocator
 * may rely on that. */
#include "agent/base/hook_section.h"
#include "agent/sources/heap/hook_layout.h"
#include "asm.h"

#define TAG -8(%rsp)
#define SCRATCH -16(%rsp)
#define REGISTER(number) (CALL_REGISTERS + 8 * (number))(%rsp)

.macro find_place
    lea (%rdi, %rdi, FILTER_FACTOR - 1), %eax
    shr $(32 - FILTER_BITS), %eax
.endm

/* Clears the zero flag if the block in %rdi may be a sampled one. */
.macro test_filter
    find_place
    add blocks_filter(%rip), %rax
    cmpb $0, (%rax)
.endm

.macro load_next
    lea heap_entries(%rip), %rax
    add TAG, %rax
.endm

/* Sets the carry flag if the countdown has run out. Each of these functions has a result, so %rax
 * is free. */
.macro subtract size
    mov heap_countdown@gottpoff(%rip), %rax
    stc
    sbb \size, %fs:(%rax)
.endm

/* Takes the subtraction back. */
.macro ran_out size
    adc \size, %fs:(%rax)
.endm

.macro allocating_hook name, size
    .p2align 6
INTERNAL(\name)
    subtract \size
    jc 1f
    load_next
    jmp *(%rax)
\name\()_exit:
    mov heap_countdown@gottpoff(%rip), %rax
1:  ran_out \size
    jmp heap_hook_slowly

    /* Only its copies run, which know where the countdown lies. SBB to memory is slow on Intel. */
\name\()_guard:
    lea 1(\size), %rax
    sub %rax, %fs:0
\name\()_offset_end:
    jc \name\()_exit
\name\()_passed:
END(\name)
.endm

.macro count_down_product size, count
    mov \size, SCRATCH
    imul \count, \size
    subtract \size
    jc 1f
    mov SCRATCH, \size
    load_next
    jmp *(%rax)
1:  ran_out \size
    mov SCRATCH, \size
    jmp heap_hook_slowly
.endm

    .section HOOK_SECTION, "ax", @progbits

    allocating_hook heap_hook_size, %rdi
    allocating_hook heap_hook_second_size, %rsi
    allocating_hook heap_hook_third_size, %rdx

    .p2align 6
INTERNAL(heap_hook_product)
    count_down_product %rsi, %rdi
END(heap_hook_product)

    .p2align 6
INTERNAL(heap_hook_resize)
    test_filter
    jnz heap_hook_slowly
    jmp heap_hook_second_size
END(heap_hook_resize)

    .p2align 6
INTERNAL(heap_hook_resize_product)
    test_filter
    jnz heap_hook_slowly
    count_down_product %rdx, %rsi
END(heap_hook_resize_product)

    .p2align 6
INTERNAL(heap_hook_release)
heap_hook_release_guard:
    mov %rax, SCRATCH
    test_filter
    mov SCRATCH, %rax
    jnz heap_hook_release_exit
heap_hook_release_passed:
    load_next
    mov (%rax), %rax
    mov %rax, TAG
    mov SCRATCH, %rax
    jmp *TAG

    /* In a large heap many blocks share a place with a sampled one. Its mark lets most go on. */
heap_hook_release_exit:
    mov %rax, SCRATCH
    find_place
    add blocks_filter(%rip), %rax
    movsbl (%rax), %eax
    shl $FILTER_MARK_SHIFT, %eax
    jns 1f
    xor %edi, %eax
    test $FILTER_MARK_MASK, %eax
    jnz heap_hook_release_passed
1:  mov SCRATCH, %rax
    jmp heap_hook_slowly

    /* Only its copies run, which know where the filter lies. That is the start of a page, so %cl is
     * zero, and a comparison with a register fuses with its jump. */
.Lshort_guard:
    find_place
    movabs $0, %rcx
.Lfilter_end:
    cmp %cl, (%rcx, %rax)
    jnz heap_hook_release_exit
.Lshort_guard_passed:
END(heap_hook_release)

.macro for_scratch_registers action
    \action %rax, 0
    \action %rdx, 1
    \action %rcx, 2
    \action %rsi, 4
    \action %rdi, 5
    \action %r8, 8
    \action %r9, 9
    \action %r10, 10
    \action %r11, 11
.endm

.macro save register, number
    mov \register, REGISTER(\number)
.endm

.macro restore register, number
    mov REGISTER(\number), \register
.endm

.macro call_keeping_registers function
    for_scratch_registers save
    mov %rsp, %rdi
    call \function
    for_scratch_registers restore
.endm

/* Its frame is a struct heap_call, whose last member is the tag. */
INTERNAL(heap_hook_slowly)
    sub $CALL_SIZE, %rsp
    .cfi_adjust_cfa_offset CALL_SIZE
    call_keeping_registers heap_before_call
    cmpb $0, CALL_WANTS_RESULT(%rsp)
    jne 1f
    .cfi_remember_state
    add $CALL_SIZE, %rsp
    .cfi_adjust_cfa_offset -CALL_SIZE
    jmp *(CALL_NEXT - CALL_SIZE)(%rsp)
    .cfi_restore_state
1:  call *CALL_NEXT(%rsp)
    save %rbx, 3
    save %rbp, 6
    save %r12, 12
    save %r13, 13
    save %r14, 14
    save %r15, 15
    call_keeping_registers heap_after_call
    add $CALL_SIZE, %rsp
    .cfi_adjust_cfa_offset -CALL_SIZE
    ret
END(heap_hook_slowly)

    .section .data.rel.ro, "aw"
    .p2align 3
    .globl heap_hooks
    .hidden heap_hooks
heap_hooks:
    .irp name, heap_hook_size, heap_hook_second_size, heap_hook_third_size
    .quad \name, \name\()_guard, \name\()_passed, \name\()_exit
    .quad \name\()_offset_end - 4, \name\()_offset_end
    .endr
    .irp name, heap_hook_product, heap_hook_resize, heap_hook_resize_product
    .quad \name, 0, 0, 0, 0, 0
    .endr
    .quad heap_hook_release, heap_hook_release_guard, heap_hook_release_passed
    .quad heap_hook_release_exit, 0, 0

    .globl heap_short_release_guard
    .hidden heap_short_release_guard
heap_short_release_guard:
    .quad .Lshort_guard, .Lshort_guard_passed, heap_hook_release_exit
    .quad .Lfilter_end - 8, .Lfilter_end

    .section .rodata
    .globl heap_argument_registers, heap_result_register
    .hidden heap_argument_registers, heap_result_register
heap_argument_registers:
    .byte 5, 4, 1
heap_result_register:
    .byte 0

    .section .note.GNU-stack, "", @progbits
