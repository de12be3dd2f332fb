/* Nothing but calls to a function that does next to nothing, and has room for any tool's patch. */
#include "workload.h"

DISTINCT static void leaf(void)
{
    __asm__ volatile("mov $0, %%eax; mov $0, %%eax; mov $0, %%eax" ::: "eax");
}

static long workload(long size)
{
    for (long i = 0; i < size; i++)
        leaf();
    return size;
}
