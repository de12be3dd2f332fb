/* Holds SIZE blocks of 100 kB, of which only the allocator's headers are ever touched. */
#include "workload.h"

static long workload(long size)
{
    for (long i = 0; i < size; i++)
        KEEP(malloc(100000)); /* NOLINT(clang-analyzer-unix.Malloc) */
    return size;
}
