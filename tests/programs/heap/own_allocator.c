/* A program that is its own allocator. gcc lets callers in this file keep values in any register
 * that these functions leave alone, and the sums below would show a hook that changed one. */
#include <stdint.h>
#include <string.h>

#include "require.h"

#define KEPT __attribute__((noinline))

enum { SIZE = 2000, COUNT = 10000 };

static _Alignas(16) char pool[64 << 20];
static size_t used;
static volatile size_t frees;

KEPT void *malloc(size_t size)
{
    size_t start = used;
    used += (size + 15) & ~(size_t)15;
    return used <= sizeof pool ? pool + start : NULL;
}

KEPT void free(void *block)
{
    frees = frees + (block != NULL);
}

KEPT void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

KEPT void *realloc(void *old, size_t size)
{
    void *block = malloc(size);
    if (block && old)
        memmove(block, old, size);
    free(old);
    return block;
}

static void *volatile last;

__attribute__((noipa)) static uint64_t keep_half(uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                                                 double e, bool allocates)
{
    for (uint64_t i = 0; i < COUNT; i++) {
        if (allocates) {
            void *neighbour = malloc(1); /* its free has to be told from the next block's */
            last = malloc(SIZE);
            free(neighbour);
            last = calloc(1, SIZE);
            free(last);
        }
        a = a * 3 + b;
        b ^= c + i;
        c += d >> 3;
        d += a;
        e = e / 2 + (double)(a % 1000);
    }
    return a + b + c + d + (uint64_t)e;
}

int main(void)
{
    REQUIRE(keep_half(1, 2, 3, 4, 5, true) == keep_half(1, 2, 3, 4, 5, false));
}
