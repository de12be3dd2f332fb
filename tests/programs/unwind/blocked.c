/* Walks the stacks of blocked threads from only a pc and a stack pointer, as wall mode does, and
 * compares each with what backtrace() saw. It is linked with the unwinder's sources. */
#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../burn.h"
#include "agent/unwind/unwind.h"

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

enum { CAPACITY = 64, STACK_SIZE = 1 << 20 };

static void *expected[CAPACITY];
static int expected_depth, wake_pipe[2];
static _Atomic pid_t sleeper;

/* Fills the stack below with dead frames, many of them reached through pointers. */
DISTINCT static void litter(int depth)
{
    void (*volatile again)(int) = litter;
    if (depth)
        again(depth - 1);
    KEEP(depth);
}

static inline __attribute__((always_inline)) void block(void)
{
    char byte;
    expected_depth = backtrace(expected, CAPACITY);
    sleeper = gettid();
    KEEP(read(wake_pipe[0], &byte, 1));
}

DISTINCT static void plain(void)
{
    block();
}

DISTINCT static void with_buffer(void)
{
    char untouched[20000];
    KEEP(untouched);
    block();
}

DISTINCT static void with_alloca(void)
{
    static volatile size_t size = 5000;
    KEEP(alloca(size));
    block();
}

DISTINCT static void recursive(int depth)
{
    if (depth)
        recursive(depth - 1);
    else
        block();
    KEEP(depth);
}

static void directly(void)
{
    recursive(3);
    litter(300);
    with_alloca();
    litter(300);
    with_buffer();
    KEEP(0);
}

static void handle(int number)
{
    block();
    KEEP(number);
}

static void in_handler(void)
{
    KEEP(signal(SIGUSR1, handle));
    KEEP(raise(SIGUSR1));
}

static void *sleep_everywhere(void *unused)
{
    void (*volatile const ways[])(void) = {plain, with_buffer, directly, in_handler};
    void (*volatile const first)(void) = with_alloca;
    first();
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        litter(300);
        ways[i]();
    }
    block();
    sleeper = -1;
    return unused;
}

static bool find_position(pid_t tid, uintptr_t *pc, uintptr_t *sp)
{
    char path[64], line[256] = "";
    KEEP(snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid));
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, sizeof(line), file) || fclose(file))
        abort();
    char *at = line;
    if (strtol(line, &at, 10) != SYS_read || at == line)
        return false;
    for (int argument = 0; argument < 6; argument++)
        KEEP(strtoul(at, &at, 16));
    *sp = strtoul(at, &at, 16);
    *pc = strtoul(at, &at, 16);
    return true;
}

/* Ours has libc's read on top, and then the same function at another place. */
static bool is_expected(const struct unwind_result *ours)
{
    bool same = ours->whole && ours->depth == (size_t)expected_depth + 1;
    for (int i = 1; same && i < expected_depth; i++)
        same = (uintptr_t)expected[i] - ours->addresses[i + 1] <= 1;
    if (!same)
        backtrace_symbols_fd((void **)ours->addresses, (int)ours->depth, 2);
    return same;
}

int main(void)
{
    uintptr_t addresses[CAPACITY], pc = 0, sp = 0;
    struct unwind_result ours = {.addresses = addresses, .capacity = CAPACITY};
    void *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    unwind_init();
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    if (pipe(wake_pipe) || pthread_create(&thread, &attributes, sleep_everywhere, NULL))
        abort();
    for (pid_t tid; (tid = sleeper) >= 0; usleep(1000)) {
        if (!tid || !find_position(tid, &pc, &sp))
            continue;
        unwind_blocked(pc, sp, &ours);
        puts(is_expected(&ours) ? "right" : "wrong");
        sleeper = 0;
        KEEP(write(wake_pipe[1], "", 1));
    }
    pthread_join(thread, NULL);
    munmap(stack, STACK_SIZE);
    unwind_blocked(pc, sp, &ours);
    puts(!ours.whole && ours.depth == 1 ? "right" : "wrong");
    return 0;
}
