/* Has N threads that wait for a lock, where they cannot be borrowed, and a main thread that reads
 * the clock without rest. At SIGTERM it prints the longest gap between two readings, in
 * milliseconds. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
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

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_mutex_lock(&never_free);
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        if (pthread_create(&thread, NULL, wait_for_lock, NULL) != 0)
            return 1;
    signal(SIGTERM, note);
    puts("ready");
    fflush(stdout);

    double longest = 0;
    double before = now_ms();
    while (!latest_signal) {
        for (int i = 0; i < 1000; i++)
            __asm__ volatile("");
        double after = now_ms();
        longest = after - before > longest ? after - before : longest;
        before = after;
    }
    printf("%f\n", longest);
    return 0;
}
