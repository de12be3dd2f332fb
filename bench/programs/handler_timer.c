/* A preloaded library that times a profiler's signal handler in place, with the host's own stacks
 * and cold caches. On SIGURG it wraps the handlers of SIGPROF and of signal 33. From then on, the
 * file named by HANDLER_TIMES holds the number of calls and their nanoseconds. */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "agent/base/sys.h"
#include "agent/signal/sample_signal.h"

enum { REWRAP_NS = 100000000 };

static struct kernel_sigaction wrapped[SAMPLE_SIGNAL + 1];

static struct {
    _Atomic uint64_t is_timing, calls, ns;
} * totals;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void time_handler(int number, siginfo_t *info, void *context)
{
    enum { PREEMPTED_NS = 500000 };
    now(); /* so that the clock's own cache misses are left out */
    uint64_t began = now();
    wrapped[number].handler(number, info, context);
    uint64_t spent = now() - began;
    if (spent < PREEMPTED_NS) {
        totals->ns += spent;
        totals->calls++;
    }
}

/* By raw system call, since profilers wrap sigaction and syscall. */
static void wrap(int number)
{
    struct kernel_sigaction action = {0};
    sys_call(SYS_rt_sigaction, number, NULL, &action, sizeof(action.mask));
    if ((uintptr_t)action.handler <= (uintptr_t)SIG_IGN || action.handler == time_handler)
        return;
    wrapped[number] = action;
    action.handler = time_handler;
    action.flags |= SA_SIGINFO;
    sys_call(SYS_rt_sigaction, number, &action, NULL, sizeof(action.mask));
}

static void start_timing(int number)
{
    wrap(SIGPROF);
    wrap(SAMPLE_SIGNAL);
    /* The agent takes its signal back four times a second, so some samples go untimed. */
    timer_t timer;
    struct sigevent again = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    if (!totals->is_timing && timer_create(CLOCK_MONOTONIC, &again, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){{0, REWRAP_NS}, {0, REWRAP_NS}}, NULL);
    totals->is_timing = true;
}

__attribute__((constructor)) static void prepare(void)
{
    const char *path = getenv("HANDLER_TIMES");
    int file = path ? open(path, O_RDWR) : -1;
    totals = mmap(NULL, sizeof(*totals), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (totals == MAP_FAILED)
        abort();
    close(file);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = start_timing, .sa_flags = SA_RESTART},
              NULL);
}
