/* Spends its time going through the PLT, into libc and into the vDSO. */
#include <stdlib.h>

#include "burn.h"

int main(void)
{
    volatile int sink = 0;
    struct timespec now;
    for (double end = thread_cpu_seconds() + 0.3; thread_cpu_seconds() < end;)
        for (int i = 0; i < 100000; i++)
            sink += abs(i);
    for (double end = thread_cpu_seconds() + 0.1; thread_cpu_seconds() < end;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return 0;
}
