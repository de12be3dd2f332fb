/* A timer's handler allocates while the program does, which this allocator allows. Each keeps one
 * block in ten, until both have kept 10 MB. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "require.h"

#define NAMED __attribute__((noipa))

enum { SIZE = 2000, KEPT_BLOCKS = 5000, BATCH = 10, BURST = 250 };

static _Alignas(16) char pool[256 << 20];
static atomic_size_t used;
static volatile sig_atomic_t kept_by_handler;

NAMED void *malloc(size_t size)
{
    size_t start = atomic_fetch_add(&used, (size + 15) & ~(size_t)15);
    return start + size <= sizeof pool ? pool + start : NULL;
}

NAMED void free(void *block)
{
    static void *volatile last;
    last = block;
    (void)last;
}

static inline __attribute__((always_inline)) void keep_one(void)
{
    for (int i = 1; i < BATCH; i++)
        free(malloc(SIZE));
    REQUIRE(malloc(SIZE));
}

NAMED static void in_handler(int number)
{
    (void)number;
    if (kept_by_handler < KEPT_BLOCKS) {
        keep_one();
        kept_by_handler++;
    }
}

/* It works in bursts that last several ticks, so that the two overlap to the end. */
NAMED static void in_program(void)
{
    for (int kept = 0; kept < KEPT_BLOCKS; kept++) {
        while (kept % BURST == 0 && kept > kept_by_handler)
            continue;
        keep_one();
    }
}

int main(void)
{
    signal(SIGALRM, in_handler);
    REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL));
    in_program();
    while (kept_by_handler < KEPT_BLOCKS)
        continue;
}
