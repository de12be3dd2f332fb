/* Runs generated code as it is told, one command a line, and answers each with "ok". The test
 * writes its map.
 *
 *   run SLOT S    spend S seconds of CPU in the code at FIRST_SLOT + 0x100 * SLOT
 *   wait SLOT     have that code call read, and answer before the next line comes
 *   interpret S   spend them in code that was entered by a jump, as Java's interpreter does
 *   bounce S      spend them under a trampoline that is reached by a tail call, as Python's is
 *   remap S       spend them in a second mapping of count_down, as V8 makes of its built-ins
 *   fork COMMAND  run a command in a child, and wait for it
 *
 * It prints "ready" first, and exits at the end of its input. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define FIRST_SLOT ((char *)0x2a0000000)
enum { SLOT_SIZE = 0x100, SLOT_COUNT = 16, ROUNDS = 200000 };
enum { CALLER = 0x40, INTERPRETER = 0x80, TRAMPOLINE = 0xc0 };

#ifdef __x86_64__
/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const uint8_t caller[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
/* push %rbp; mov %rsp, %rbp; lea 1f(%rip), %rax; push %rax; jmp *%rsi; 8 of nop; 1: pop %rbp; ret
 */
static const uint8_t interpreter[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x8d, 0x05, 11,
                                      0,    0,    0,    0x50, 0xff, 0xe6, 0x90, 0x90,
                                      0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x5d, 0xc3};
/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
static const uint8_t trampoline[] = {0x48, 0x83, 0xec, 8, 0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3};
#define JUMP_TO_SECOND_ARGUMENT "jmp *%rsi"
#else
/* Each is between stp x29, x30, [sp, #-16]!; mov x29, sp and ldp x29, x30, [sp], #16; ret. */
#define FRAMED(...)                                                                                \
    {                                                                                              \
        0xa9bf7bfd, 0x910003fd, __VA_ARGS__, 0xa8c17bfd, 0xd65f03c0                                \
    }
static const uint32_t loop[] = FRAMED(0xf1000400, 0x54ffffe1); /* 1: subs x0, x0, #1; b.ne 1b */
static const uint32_t caller[] = FRAMED(0xd63f0000);           /* blr x0 */
static const uint32_t interpreter[] = FRAMED(0x1000005e, 0xd61f0020); /* adr x30, 1f; br x1; 1: */
static const uint32_t trampoline[] = FRAMED(0xd63f0060);              /* blr x3 */
#define JUMP_TO_SECOND_ARGUMENT "br x1"
#endif

static char *slot(long number)
{
    return FIRST_SLOT + SLOT_SIZE * (number % SLOT_COUNT);
}

DISTINCT static void run_generated(char *code, char *callee, double seconds)
{
    FOR_CPU_SECONDS (seconds)
        ((void (*)(long, char *))code)(ROUNDS, callee);
}

void pass_on(long rounds, char *code, void *unused, void (*callee)(long));
__asm__(".text; pass_on: .cfi_startproc; " JUMP_TO_SECOND_ARGUMENT "; .cfi_endproc");

DISTINCT static void count_down(long rounds)
{
    while (rounds--)
        __asm__ volatile("");
}

DISTINCT static void bounce(double seconds)
{
    FOR_CPU_SECONDS (seconds)
        pass_on(ROUNDS, slot(0) + TRAMPOLINE, NULL, count_down);
}

/* In a position-independent program, code is at its own offset in the file. */
static char *remap_count_down(void)
{
    extern const char __ehdr_start[];
    size_t offset = (uintptr_t)count_down - (uintptr_t)__ehdr_start, page = (size_t)getpagesize();
    char *copy = mmap(NULL, 2 * page, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                      open("/proc/self/exe", O_RDONLY), (off_t)(offset / page * page));
    return copy + offset % page;
}

DISTINCT static void wait_for_line(void)
{
    puts("ok");
    while (getchar() > '\n')
        continue;
}

static void obey(char *line)
{
    const char *verb = strsep(&line, " ");
    if (!line)
        abort();
    if (strcmp(verb, "fork") == 0) {
        if (fork() == 0) {
            obey(line);
            exit(0);
        }
        wait(NULL);
    } else if (strcmp(verb, "interpret") == 0) {
        run_generated(slot(0) + INTERPRETER, slot(1), strtod(line, NULL));
    } else if (strcmp(verb, "bounce") == 0) {
        bounce(strtod(line, NULL));
    } else if (strcmp(verb, "remap") == 0) {
        run_generated(remap_count_down(), NULL, strtod(line, NULL));
    } else {
        char *code = slot(strtol(line, &line, 10));
        if (strcmp(verb, "wait") == 0)
            ((void (*)(void (*)(void)))(code + CALLER))(wait_for_line);
        else
            run_generated(code, NULL, strtod(line, NULL));
    }
}

int main(void)
{
    size_t size = (size_t)SLOT_SIZE * SLOT_COUNT;
    if (mmap(FIRST_SLOT, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
             0) != FIRST_SLOT)
        abort();
    for (long i = 0; i < SLOT_COUNT; i++) {
        memcpy(slot(i), loop, sizeof loop);
        memcpy(slot(i) + CALLER, caller, sizeof caller);
        memcpy(slot(i) + INTERPRETER, interpreter, sizeof interpreter);
        memcpy(slot(i) + TRAMPOLINE, trampoline, sizeof trampoline);
    }
    __builtin___clear_cache(FIRST_SLOT, FIRST_SLOT + size);

    char line[256];
    setlinebuf(stdout);
    puts("ready");
    while (fgets(line, sizeof line, stdin)) {
        obey(line);
        puts("ok");
    }
    return 0;
}
