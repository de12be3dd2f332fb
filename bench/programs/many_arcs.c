/* Calls from 100,000 different places, in turn: to one function, or with -DSPREAD to a hundred. */
#include "workload.h"

#ifdef __aarch64__
#define CALL "bl "
#else
#define CALL "call "
#endif

#define CALLEE(name)                                                                               \
    DISTINCT __attribute__((used)) static void name(void)                                          \
    {                                                                                              \
        KEEP(0);                                                                                   \
    }
#define CALL_TO(name) CALL #name ";"

CALLEE(leaf)

#ifdef SPREAD
/* clang-format off */
#define THREE(EACH, stem) EACH(stem##a) EACH(stem##b) EACH(stem##c)
#define NINE(EACH, stem) THREE(EACH, stem##a) THREE(EACH, stem##b) THREE(EACH, stem##c)
#define OTHERS(EACH) /* 99 of them */ \
    NINE(EACH, twig_a) NINE(EACH, twig_b) NINE(EACH, twig_c) NINE(EACH, twig_d) NINE(EACH, twig_e) \
    NINE(EACH, twig_f) NINE(EACH, twig_g) NINE(EACH, twig_h) NINE(EACH, twig_i) NINE(EACH, twig_j) \
    NINE(EACH, twig_k)
/* clang-format on */
OTHERS(CALLEE)
#define TURNS 1000
#else
#define OTHERS(EACH)
#define TURNS 100000
#endif

/* In assembly, since a compiler takes minutes over so many calls. In a function that makes an
 * ordinary call too, the stack is aligned and the return address is saved. */
DISTINCT static void call_from_everywhere(void)
{
    leaf();
    __asm__ volatile(OTHERS(CALL_TO) ".rept %c0;" CALL_TO(leaf) OTHERS(CALL_TO) ".endr"
                     :
                     : "i"(TURNS - 1));
}

/* glibc sizes its table by the amount of code, and would stop counting without this. */
__asm__(".pushsection .text; .skip 4 << 20; .popsection");

static long workload(long size)
{
    for (long round = 0; round < size; round++)
        call_from_everywhere();
    return size * TURNS;
}
