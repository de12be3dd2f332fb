/* Has N threads that wait for a lock, where they cannot be borrowed, and a main thread that reads
 * the clock without rest. At SIGTERM it prints two gaps between readings, in milliseconds: the
 * longest in which it was stopped, and the longest of all, in which it may only have lacked a CPU.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

static pthread_mutex_t never_free = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t latest_signal;

static void note(int number)
{
    latest_signal = number;
}

static void *wait_for_lock(void *unused)
{
    pthread_mutex_lock(&never_free);
    return unused;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* The main thread never waits, so it gives up its CPU of its own accord only when it is stopped. */
static long times_stopped(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_mutex_lock(&never_free);
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        if (pthread_create(&thread, NULL, wait_for_lock, NULL) != 0)
            return 1;
    signal(SIGTERM, note);
#ifdef HANDLES_SIGURG
    signal(SIGURG, note);
#endif
    puts("ready");
    fflush(stdout);

    const double worth_asking_ms = 0.1;
    double longest_stop = 0, longest_gap = 0, before = now_ms();
    for (long stops = times_stopped(); !latest_signal;) {
        for (int i = 0; i < 10000; i++)
            __asm__ volatile("");
        double after = now_ms(), gap = after - before;
        long stops_now = gap > worth_asking_ms ? times_stopped() : stops;
        longest_stop = stops_now > stops && gap > longest_stop ? gap : longest_stop;
        longest_gap = gap > longest_gap ? gap : longest_gap;
        stops = stops_now;
        before = after;
    }
    printf("%f %f\n", longest_stop, longest_gap);
    return 0;
}
