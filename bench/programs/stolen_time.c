/* Spins on its CPU clock for half a second, under a deep stack, and prints the share of that time
 * which went to interruptions. */
#include <stdio.h>

#include "tests/programs/burn.h"

int main(void)
{
    static const double duration = 0.5, shortest_gap = 1.5e-6;
    volatile char stack[16384];
    stack[0] = 0;
    double before = thread_cpu_seconds(), end = before + duration, stolen = stack[0];
    while (before < end) {
        double after = thread_cpu_seconds();
        stolen += after - before > shortest_gap ? after - before : 0;
        before = after;
    }
    printf("%.9f\n", stolen / duration);
    return 0;
}
