/* Nothing but malloc() and free(). */
#include "workload.h"

static long workload(long size)
{
    for (long i = 0; i < size; i++) {
        void *block = malloc(32);
        KEEP(block);
        free(block);
    }
    return size;
}
