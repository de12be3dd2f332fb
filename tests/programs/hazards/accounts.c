/* Programs whose time or calls a profiler might lose, double or misplace. */
#include <fcntl.h>
#include <stdint.h>

#include "scene.h"

DISTINCT static void counted(void)
{
    KEEP(0);
}

static void call_counted(int64_t times)
{
    while (times--)
        counted();
}

static void daemonizes(void)
{
    call_counted(100);
    REQUIRE(daemon(1, 1) == 0);
    call_counted(20);
    in_child(work);
    call_counted(3);
}

DISTINCT static void *live_briefly(void *seconds)
{
    burn(0.0004);
    counted();
    *(double *)seconds = thread_cpu_seconds();
    return NULL;
}

/* Prints their CPU time. */
static void runs_short_threads(void)
{
    double total = 0, seconds = 0;
    for (int i = 0; i < 1500; i++, total += seconds)
        pthread_join(start_thread(live_briefly, &seconds), NULL);
    printf("%f\n", total);
}

DISTINCT static void read_zeros(void)
{
    static char buffer[4 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    FOR_CPU_SECONDS (2 * WORK_SECONDS)
        REQUIRE(read(zeros, buffer, sizeof(buffer)) > 0);
}

static void lives_in_the_kernel(void)
{
    read_zeros();
    work();
}

DISTINCT static void early(void)
{
    KEEP(0);
}

__attribute__((constructor(101))) static void construct(void)
{
    for (int i = 0; i < 5; i++)
        early();
}

#ifdef WITH_IFUNC
/* The loader calls this while it is still relocating the program. */
__attribute__((used)) DISTINCT static void (*resolve(void))(void)
{
    counted();
    return work;
}

static void chosen_work(void) __attribute__((ifunc("resolve")));
#else
#define chosen_work work
#endif

static void starts_early(void)
{
    chosen_work();
}

static void calls_past_32_bits(void)
{
    call_counted((INT64_C(1) << 32) + 7);
}

SCENES(SCENE(daemonizes), SCENE(runs_short_threads), SCENE(lives_in_the_kernel),
       SCENE(starts_early), SCENE(calls_past_32_bits))
