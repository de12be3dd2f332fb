/* Nothing but calls to a function that does next to nothing, and has room for any tool's patch.
 * With READS_COUNTER it reads the CPU's counter twice, the least that timing can cost. */
#include "workload.h"

DISTINCT static void leaf(void)
{
    __asm__ volatile("mov $0, %%eax; mov $0, %%eax; mov $0, %%eax" ::: "eax");
#ifdef READS_COUNTER
    __asm__ volatile("rdtsc; rdtsc" ::: "eax", "edx");
#endif
}

static long workload(long size)
{
    for (long i = 0; i < size; i++)
        leaf();
    return size;
}
