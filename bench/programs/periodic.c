/* A loop that keeps exact step with 100 Hz of CPU time. It prints what known_shares.c does. SIZE
 * is in ms. */
#include "workload.h"

static const double period = 0.01, share_of_request = 0.3;

static inline __attribute__((always_inline)) double spin_until(double end)
{
    double began = thread_cpu_seconds();
    while (thread_cpu_seconds() < end)
        for (int i = 0; i < 100000; i++)
            KEEP(i);
    return thread_cpu_seconds() - began;
}

DISTINCT static double request(double end)
{
    return spin_until(end);
}

DISTINCT static double render(double end)
{
    return spin_until(end);
}

static long workload(long size)
{
    double start = thread_cpu_seconds(), in_request = 0, in_render = 0;
    for (int round = 0; round * period * 1000 < (double)size; round++) {
        in_request += request(start + (round + share_of_request) * period);
        in_render += render(start + (round + 1) * period);
    }
    printf("request %f %f\nrender %f %f\n", in_request, in_request, in_render, in_render);
    return 0;
}
