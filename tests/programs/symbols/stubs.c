/* Spends its time going through the PLT, into libc and into the vDSO. */
#include <stdlib.h>

#include "burn.h"

int main(void)
{
    volatile int sink = 0;
    struct timespec now;
    FOR_CPU_SECONDS (0.6)
        for (int i = 0; i < 100000; i++)
            sink += abs(i);
    /* On some CPUs, hardly any interrupt falls in a function as short as abs. */
    FOR_CPU_SECONDS (0.1)
        for (unsigned i = 0, seed = 1; i < 100000; i++)
            sink = rand_r(&seed);
    FOR_CPU_SECONDS (0.1)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return 0;
}
