/* Each marked line says how often it runs, on three threads in all, or how long it takes. */
#include <pthread.h>
#include <stddef.h>

#include "burn.h"

#define KEPT __attribute__((noinline))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SPIN(seconds)                                                                              \
    FOR_CPU_SECONDS (seconds)                                                                      \
        for (int turn = 0; turn < 300000; turn++)                                                  \
    __asm__ volatile("")

static __thread volatile int sink;
static volatile int rounds = 1000;

static KEPT void note(int value)
{
    sink = value;
}

static KEPT void never_called(void)
{
    note(1); /* runs 0 */
}

static inline __attribute__((always_inline)) void inlined_twice(int value)
{
    note(value + 5); /* runs 3300 */
}

static KEPT void choose(int i)
{
    switch (i % 8) { /* runs 3000 */
    case 0:
        note(10); /* runs 375 */
        __attribute__((fallthrough));
    case 1:
        sink += 11; /* runs 750 */
        break;
    case 2:
        sink ^= 12; /* runs 375 */
        break;
    case 3:
        sink *= 13; /* runs 375 */
        break;
    case 4:
        sink |= 14; /* runs 375 */
        break;
    default:
        sink &= 15; /* runs 1125 */
    }
}

static KEPT void *branches(void *unused) /* called 3 */
{
    int count = rounds; /* runs 3 */
    for (int i = 0; i < count; i++) {
        note(i);           /* runs 3000 */
        if (i % 10 == 0) { /* runs 3000 */
            inlined_twice(i);
            sink += 2; /* runs 300 */
        } else if (i > rounds) {
            never_called(); /* runs 0 */
        }
        sink = LARGER(rounds - 500, i); /* runs 3000 */
        inlined_twice(i);
        choose(i); /* runs 3000 */
    }
    note(count); /* runs 3 */
    return unused;
}

static KEPT void uneven(void) /* called 1 */
{
    SPIN(0.1); /* takes 0.1 */
    SPIN(0.3); /* takes 0.3 */
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, branches, NULL);
    branches(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (argc > 1)
        uneven(); /* totals 0.4 */
    return 0;
}
