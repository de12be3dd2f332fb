/* Programs whose time a sampler can put in the wrong place. */
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "../unwind/bare.h"
#include "scene.h"

enum { ROUNDS = 80, NS_PER_SECOND = 1000000000 };

static clockid_t kept_clock;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(kept_clock, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

DISTINCT static void pass_time_until(int64_t end)
{
    struct timespec time = {end / NS_PER_SECOND, end % NS_PER_SECOND};
    if (kept_clock == CLOCK_MONOTONIC)
        REQUIRE(clock_nanosleep(kept_clock, TIMER_ABSTIME, &time, NULL) == 0);
    else
        burn((double)(end - now()) / NS_PER_SECOND);
}

#define PART(name)                                                                                 \
    DISTINCT static void name(int64_t end)                                                         \
    {                                                                                              \
        pass_time_until(end);                                                                      \
        KEEP(end);                                                                                 \
    }

PART(part_0)
PART(part_1)
PART(part_2)
PART(part_3)
PART(part_4)

/* The next argument is the number of rounds in a second. */
static void loop(clockid_t clock)
{
    void (*const parts[])(int64_t) = {part_0, part_1, part_2, part_3, part_4};
    int64_t step = NS_PER_SECOND / strtol(arguments[2], NULL, 10) / (int64_t)LENGTH_OF(parts);
    kept_clock = clock;
    int64_t end = now();
    for (size_t i = 0; i < ROUNDS * LENGTH_OF(parts); i++)
        parts[i % LENGTH_OF(parts)](end += step);
}

static void loops_in_cpu_time(void)
{
    loop(CLOCK_THREAD_CPUTIME_ID);
}

static void loops_in_wall_time(void)
{
    loop(CLOCK_MONOTONIC);
}

DISTINCT static void do_little(int number)
{
    KEEP(number);
}

/* Its own signal and a sample both wait for the mask to open, as they do for a CPU under load. */
static void takes_signals_together(void)
{
    uint64_t all = UINT64_MAX, none = 0;
    REQUIRE(signal(SIGUSR1, do_little) != SIG_ERR);
    for (int i = 0; i < 20; i++) {
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof(all));
        burn(WORK_SECONDS / 10);
        syscall(SYS_tgkill, getpid(), getpid(), SIGUSR1);
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof(none));
    }
}

static void work_in_handler(int number)
{
    burn(WORK_SECONDS);
    KEEP(number);
}

/* Until it is killed. The next argument says whether the work is in the handler or beside it. */
static void has_handler_on_stack(void)
{
    static char stack[1 << 16];
    struct sigaction action = {.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0);
    while (strcmp(arguments[2], "inside") != 0)
        work();
    for (;;)
        REQUIRE(raise(SIGUSR1) == 0);
}

static void runs_assembly(void)
{
    FOR_CPU_SECONDS (WORK_SECONDS) {
        bare_saving(100000, NULL);
        bare_realigning(100000, NULL);
        bare_dispatching(100000, NULL);
    }
}

SCENES(SCENE(loops_in_cpu_time), SCENE(loops_in_wall_time), SCENE(takes_signals_together),
       SCENE(has_handler_on_stack), SCENE(runs_assembly))
