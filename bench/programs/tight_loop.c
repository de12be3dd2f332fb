/* Nothing but calls to a function that does nothing. */
#include "workload.h"

DISTINCT static void leaf(void)
{
    KEEP(0);
}

static long workload(long size)
{
    for (long i = 0; i < size; i++)
        leaf();
    return size;
}
