/* Spends its time at the ends of random paths through 512 functions, so that nearly every sample
 * adds a whole new branch to the call tree. Usage: branching CPU_SECONDS */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum { FUNCTIONS = 512, DEPTH = 48, CALLEES = 4, SPINS = 200000 };

static void (*functions[FUNCTIONS])(int depth);
static uint32_t random_state = 1;

static inline __attribute__((always_inline)) void go_on(unsigned from, int depth)
{
    random_state = random_state * 1664525U + 1013904223U;
    if (depth < DEPTH)
        functions[(from * CALLEES + 1 + (random_state >> 16) % CALLEES) % FUNCTIONS](depth + 1);
    else
        for (int i = 0; i < SPINS; i++)
            __asm__ volatile("");
    __asm__ volatile(""); /* no tail call */
}

/* The number is in octal. */
#define DEFINE(number)                                                                             \
    static void step_##number(int depth)                                                           \
    {                                                                                              \
        go_on(number, depth);                                                                      \
    }
#define ENTER(number) functions[number] = step_##number;
#define TIMES_8(does, n)                                                                           \
    does(n##0) does(n##1) does(n##2) does(n##3) does(n##4) does(n##5) does(n##6) does(n##7)
#define TIMES_64(does, n)                                                                          \
    TIMES_8(does, n##0)                                                                            \
    TIMES_8(does, n##1)                                                                            \
    TIMES_8(does, n##2)                                                                            \
    TIMES_8(does, n##3)                                                                            \
    TIMES_8(does, n##4) TIMES_8(does, n##5) TIMES_8(does, n##6) TIMES_8(does, n##7)
#define TIMES_512(does)                                                                            \
    TIMES_64(does, 00)                                                                             \
    TIMES_64(does, 01)                                                                             \
    TIMES_64(does, 02)                                                                             \
    TIMES_64(does, 03) TIMES_64(does, 04) TIMES_64(does, 05) TIMES_64(does, 06) TIMES_64(does, 07)

TIMES_512(DEFINE)

int main(int argc, char **argv)
{
    TIMES_512(ENTER)
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    while ((double)clock() < seconds * CLOCKS_PER_SEC)
        functions[0](1);
    return 0;
}
