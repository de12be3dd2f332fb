/* Prints the seconds that the kernel spends on a CPU timer's signal, apart from its handler. It
 * spins on the clock, and compares the gaps that held a signal with those of plain ticks. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WANTED = 100, MOST_GAPS = 4096, SHORTEST_GAP_NS = 1000, PERIOD_NS = 10000000 };

struct gaps {
    int64_t lengths[MOST_GAPS];
    size_t count;
};

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    signals += number != 0;
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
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
    int seen = 0;
    for (int64_t before = now(), after; with_signal.count < WANTED; before = after) {
        after = now();
        if (after - before < SHORTEST_GAP_NS)
            continue;
        struct gaps *gaps = signals == seen ? &without : &with_signal;
        seen = signals;
        if (gaps->count < MOST_GAPS)
            gaps->lengths[gaps->count++] = after - before;
    }
    printf("%.9f\n", (double)(median(&with_signal) - median(&without)) / 1e9);
    return 0;
}
