/* Two functions to be built with patchable entries, and where those entries are. */
#include "patchable.h"

#include "../burn.h"

#define LINKER_SYMBOL(name) __asm__(name) __attribute__((visibility("hidden")))

extern const uintptr_t sites[] LINKER_SYMBOL("__start___patchable_function_entries");
extern const uintptr_t sites_end[] LINKER_SYMBOL("__stop___patchable_function_entries");
extern const char module_start[] LINKER_SYMBOL("__ehdr_start");
extern const char text_end[] LINKER_SYMBOL("_fini");

DISTINCT static long inner(long value, double half)
{
    return value + (long)(half * 2);
}

DISTINCT static long outer(long a, long b, long c, long d, long e, double half)
{
    long sum = a + b + c + d + e + 200;
    for (int i = 1; i < PATCHABLE_CALLS; i++)
        sum = inner(sum, half);
    return sum;
}

const struct patchable patchable = {outer, inner, sites, sites_end, module_start, text_end};
