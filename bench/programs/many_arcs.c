/* Calls from 100,000 different places, in turn. */
#include "workload.h"

/* glibc sizes its table by the amount of code, and would stop counting without this. */
__asm__(".text; .skip 4 << 20");

DISTINCT static void leaf(void)
{
    KEEP(0);
}

#define TEN(code) code code code code code code code code code code
#define EACH_DIGIT(macro, name)                                                                    \
    macro(name##0) macro(name##1) macro(name##2) macro(name##3) macro(name##4) macro(name##5)      \
        macro(name##6) macro(name##7) macro(name##8) macro(name##9)
#define EACH_CALLER(macro)                                                                         \
    EACH_DIGIT(macro, a)                                                                           \
    EACH_DIGIT(macro, b) EACH_DIGIT(macro, c) EACH_DIGIT(macro, d) EACH_DIGIT(macro, e)            \
        EACH_DIGIT(macro, f) EACH_DIGIT(macro, g) EACH_DIGIT(macro, h) EACH_DIGIT(macro, i)        \
            EACH_DIGIT(macro, j)

#define DEFINE(name)                                                                               \
    DISTINCT static void caller_##name(void)                                                       \
    {                                                                                              \
        TEN(TEN(TEN(leaf();)))                                                                     \
        KEEP(0);                                                                                   \
    }
#define CALL(name) caller_##name();

EACH_CALLER(DEFINE)

static long workload(long size)
{
    for (long round = 0; round < size; round++) {
        EACH_CALLER(CALL)
    }
    return size * 100000;
}
