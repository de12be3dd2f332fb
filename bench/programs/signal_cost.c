/* Prints the seconds that the kernel spends on a CPU timer's signal, apart from its handler. It
 * spins on its CPU clock, and compares the gaps that held a signal with those of plain ticks. */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WANTED = 100, MOST_GAPS = 4096, PERIOD_NS = 10000000 };

struct gaps {
    int64_t lengths[MOST_GAPS];
    size_t count;
};

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    signals += number != 0;
}

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Returns the longest gap in the CPU clock until just after the next step of the coarse clock. */
static int64_t next_tick(void)
{
    enum { AFTERMATH_NS = 100000 };
    int64_t tick = now(CLOCK_MONOTONIC_COARSE), before = now(CLOCK_THREAD_CPUTIME_ID);
    int64_t longest = 0, end = INT64_MAX;
    for (int64_t after; before < end; before = after) {
        bool ticked = now(CLOCK_MONOTONIC_COARSE) != tick;
        after = now(CLOCK_THREAD_CPUTIME_ID);
        end = ticked && end == INT64_MAX ? after + AFTERMATH_NS : end;
        longest = after - before > longest ? after - before : longest;
    }
    return longest;
}

static int compare(const void *left, const void *right)
{
    int64_t difference = *(const int64_t *)left - *(const int64_t *)right;
    return (difference > 0) - (difference < 0);
}

static int64_t median(struct gaps *gaps)
{
    qsort(gaps->lengths, gaps->count, sizeof(*gaps->lengths), compare);
    return gaps->lengths[gaps->count / 2];
}

int main(void)
{
    static struct gaps with_signal, without;
    timer_t timer;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer) ||
        timer_settime(timer, 0, &(struct itimerspec){{0, PERIOD_NS}, {0, PERIOD_NS}}, NULL))
        return 1;
    for (int seen = 0; with_signal.count < WANTED; seen = signals) {
        int64_t gap = next_tick();
        struct gaps *gaps = signals == seen ? &without : &with_signal;
        if (gaps->count < MOST_GAPS)
            gaps->lengths[gaps->count++] = gap;
    }
    printf("%.9f\n", (double)(median(&with_signal) - median(&without)) / 1e9);
    return 0;
}
