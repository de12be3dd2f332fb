/* First holds SIZE blocks of 100 kB, of which only the allocator's headers are ever touched. Each
 * later load replaces, in turn, small blocks that lie scattered among those. With CROWDED each
 * lies right before a large one, and so is often the neighbour of a sampled block. */
#include "workload.h"

enum { SMALL_BLOCKS = 1024, SMALL_SIZE = 32, PAIRS_PER_UNIT = 100 };

#ifndef CROWDED
#define CROWDED 0
#endif

static void *small[SMALL_BLOCKS];

static long hold(long size)
{
    for (long i = 0; i < size; i++) {
        KEEP(malloc(100000)); /* NOLINT(clang-analyzer-unix.Malloc) */
        if (small[i * SMALL_BLOCKS / size])
            continue;
        small[i * SMALL_BLOCKS / size] = malloc(SMALL_SIZE);
        KEEP(CROWDED ? NULL : malloc(2000)); /* NOLINT(clang-analyzer-unix.Malloc) */
    }
    return size;
}

static long workload(long size)
{
    if (!small[0])
        return hold(size);
    for (long i = 0; i < size * PAIRS_PER_UNIT; i++) {
        free(small[i % SMALL_BLOCKS]);
        small[i % SMALL_BLOCKS] = malloc(SMALL_SIZE);
    }
    return size;
}
