/* Makes functions at run time, as a JIT compiler does, with no call frame information. */
#ifndef TESTS_PROGRAMS_UNWIND_GENERATED_H
#define TESTS_PROGRAMS_UNWIND_GENERATED_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* It calls its argument. */
typedef void generated_function(void (*callback)(void));

static inline generated_function *generate(const void *code, size_t size)
{
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        abort();
    memcpy(page, code, size);
    __builtin___clear_cache(page, page + size);
    mprotect(page, size, PROT_READ | PROT_EXEC);
    return (generated_function *)page;
}

static inline generated_function *generate_with_frame(void)
{
#ifdef __x86_64__
    /* push %rbp; mov %rsp, %rbp; push $0; push $0; call *%rdi; leave; ret */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0x6a, 0,
                                   0x6a, 0,    0xff, 0xd7, 0xc9, 0xc3};
#else
    /* stp x29, x30, [sp, #-32]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #32; ret */
    static const uint32_t code[] = {0xa9be7bfd, 0x910003fd, 0xd63f0000, 0xa8c27bfd, 0xd65f03c0};
#endif
    return generate(code, sizeof(code));
}

/* Its frame pointer points at nothing. */
static inline generated_function *generate_with_wild_frame(void)
{
#ifdef __x86_64__
    /* push %rbp; mov $0x7ff8, %ebp; push %rbp; push %rbp; call *%rdi; pop %rbp three times; ret */
    static const uint8_t code[] = {0x55, 0xbd, 0xf8, 0x7f, 0,    0,    0x55,
                                   0x55, 0xff, 0xd7, 0x5d, 0x5d, 0x5d, 0xc3};
#else
    /* stp x29, x30, [sp, #-32]!; mov x29, #0x7ff8; blr x0; ldp x29, x30, [sp], #32; ret */
    static const uint32_t code[] = {0xa9be7bfd, 0xd28fff1d, 0xd63f0000, 0xa8c27bfd, 0xd65f03c0};
#endif
    return generate(code, sizeof(code));
}

#endif
