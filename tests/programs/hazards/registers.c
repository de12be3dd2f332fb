/* Calls whose arguments are everywhere that a -pg hook might clobber, from so many places that its
 * table must grow. */
#include <alloca.h>
#include <stdarg.h>

#include "scene.h"

typedef double wide __attribute__((vector_size(32)));

#ifdef __x86_64__
#define WIDE __attribute__((target("avx")))
#define HAS_WIDE __builtin_cpu_supports("avx")
#else
#define WIDE
#define HAS_WIDE true
#endif

#define TEN(code) code code code code code code code code code code
#define THOUSAND(code) TEN(TEN(TEN(code)))

WIDE DISTINCT static bool with_vectors(wide a, wide b, wide c, wide d, wide e, wide f, wide g,
                                       wide h)
{
    wide sum = a + b + c + d + e + f + g + h;
    return sum[0] == 8 && sum[1] == 16 && sum[2] == 24 && sum[3] == 32;
}

DISTINCT static bool with_varargs(long a, long b, long c, long d, long e, ...)
{
    va_list rest;
    va_start(rest, e);
    double sum = va_arg(rest, double);
    sum += (double)va_arg(rest, long);
    va_end(rest);
    return a + 2 * b + 3 * c + 4 * d + 5 * e == 55 && sum == 6.5 && errno == EDOM;
}

DISTINCT static bool realigned(size_t size, long b, long c, long d, long e, long f, long on_stack)
{
    _Alignas(128) char aligned[128];
    KEEP(aligned);
    KEEP(alloca(size));
    return b + c + d + e + f == 20 && on_stack == 7;
}

/* NOLINTNEXTLINE(readability-function-size) */
WIDE static void pass_vectors(void)
{
    wide v = {1, 2, 3, 4};
    THOUSAND(KEEP(with_vectors(v, v, v, v, v, v, v, v) || (abort(), 0));)
}

/* NOLINTNEXTLINE(readability-function-size) */
static void pass_scalars(void)
{
    errno = EDOM;
    THOUSAND(KEEP(with_varargs(1, 2, 3, 4, 5, 0.5, 6L) || (abort(), 0));)
    TEN(REQUIRE(realigned(64, 2, 3, 4, 5, 6, 7));)
}

static void pass_static_chain(void)
{
#ifndef __clang__
    int calls = 0;
    DISTINCT void nested(void)
    {
        calls++;
    }
    THOUSAND(nested();)
    REQUIRE(calls == 1000);
#endif
}

static void passes_arguments(void)
{
    if (HAS_WIDE)
        pass_vectors();
    pass_scalars();
    pass_static_chain();
    work();
}

SCENES(SCENE(passes_arguments))
