/* Calls from 100,000 different places, in turn. */
#include "workload.h"

#ifdef __aarch64__
#define CALL "bl"
#else
#define CALL "call"
#endif

DISTINCT __attribute__((used)) static void leaf(void)
{
    KEEP(0);
}

/* In assembly, since a compiler takes minutes over so many calls. In a function that makes an
 * ordinary call too, the stack is aligned and the return address is saved. */
DISTINCT static void call_from_everywhere(void)
{
    leaf();
    __asm__ volatile(".rept 99999; " CALL " leaf; .endr");
}

/* glibc sizes its table by the amount of code, and would stop counting without this. */
__asm__(".pushsection .text; .skip 4 << 20; .popsection");

static long workload(long size)
{
    for (long round = 0; round < size; round++)
        call_from_everywhere();
    return size * 100000;
}
