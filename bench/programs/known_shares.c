/* Times its own functions, and prints each one's name, self seconds and inclusive seconds. Two of
 * them share a callee, and the one that calls it more often costs less. SIZE is in ms. */
#include "workload.h"

static double in_shared, in_solo, in_chatty, in_patient, own_patient;
static unsigned seed = 1;

/* The amounts vary, so that no sampler can fall into step with them. */
static inline __attribute__((always_inline)) double spin(long amount)
{
    double began = thread_cpu_seconds();
    seed = seed * 1103515245U + 12345U;
    for (long left = amount / 2 + (seed >> 8) % amount; left; left--)
        KEEP(left);
    return thread_cpu_seconds() - began;
}

DISTINCT static double shared(long amount)
{
    double spent = spin(amount);
    in_shared += spent;
    return spent;
}

DISTINCT static void chatty(void)
{
    for (int i = 0; i < 4; i++)
        in_chatty += shared(500000);
}

DISTINCT static void patient(void)
{
    own_patient += spin(2000000);
    in_patient += shared(8000000);
}

DISTINCT static void solo(void)
{
    in_solo += spin(4000000);
}

static long workload(long size)
{
    for (double end = thread_cpu_seconds() + (double)size / 1000; thread_cpu_seconds() < end;) {
        chatty();
        patient();
        solo();
    }
    printf("shared %f %f\nsolo %f %f\nchatty 0 %f\npatient %f %f\n", in_shared, in_shared, in_solo,
           in_solo, in_chatty, own_patient, own_patient + in_patient);
    return 0;
}
