/* Makes a known number of calls to counted() from awkward places. The first argument says which. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <threads.h>

#include "burn.h"
#include "require.h"

void moncontrol(int recording);

enum { THREADS = 12, CALLS = 50000 };

static pthread_barrier_t finished;
static pthread_key_t key;
static _Atomic long interruptions;

DISTINCT static void counted(void)
{
}

DISTINCT static void at_the_edges(void)
{
    __asm__ volatile(""); /* or clang runs the constructor at compile time */
}

DISTINCT static void in_handler(void)
{
    interruptions++;
}

DISTINCT static void call(long times)
{
    while (times--)
        counted();
}

__attribute__((constructor)) static void before(void)
{
    at_the_edges();
}

__attribute__((destructor)) static void after(void)
{
    at_the_edges();
    at_the_edges();
}

static void *work_and_end(void *unused)
{
    call(CALLS);
    return unused;
}

static void *work_and_stay(void *unused)
{
    call(CALLS);
    pthread_barrier_wait(&finished);
    for (;;)
        pause();
    return unused;
}

static void ended_and_running_threads(void)
{
    pthread_barrier_init(&finished, NULL, THREADS / 2 + 1);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, i % 2 ? work_and_end : work_and_stay, NULL) == 0);
        if (i % 2)
            pthread_join(thread, NULL);
    }
    pthread_barrier_wait(&finished);
}

/* It sets the key again, so glibc calls it in every one of its four rounds. */
static void destroy(void *value)
{
    call(1);
    pthread_setspecific(key, value);
}

static int set_key(void *value)
{
    return pthread_setspecific(key, value);
}

static void key_destructors(void)
{
    pthread_key_create(&key, destroy);
    for (int i = 0; i < THREADS; i++) {
        thrd_t thread;
        REQUIRE(thrd_create(&thread, set_key, &key) == thrd_success);
        thrd_join(thread, NULL);
    }
}

static void on_alarm(int number)
{
    (void)number;
    call(1);
    in_handler();
}

static void signal_storm(void)
{
    struct itimerval often = {{0, 50}, {0, 50}};
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &often, NULL);
    call(400L * CALLS);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", interruptions);
}

static void on_timer(union sigval unused)
{
    (void)unused;
    call(CALLS);
    burn(0.8);
    call(CALLS);
    pthread_barrier_wait(&finished);
}

/* glibc makes this thread itself, so the agent does not see it start. */
static void thread_of_libc(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    timer_t timer;
    pthread_barrier_init(&finished, NULL, 2);
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL);
    pthread_barrier_wait(&finished);
}

static void switched_off_and_on(void)
{
    call(1);
    moncontrol(0);
    call(10);
    burn(0.2);
    moncontrol(1);
    call(100);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    if (!strcmp(argv[1], "threads"))
        ended_and_running_threads();
    else if (!strcmp(argv[1], "keys"))
        key_destructors();
    else if (!strcmp(argv[1], "signals"))
        signal_storm();
    else if (!strcmp(argv[1], "libc-thread"))
        thread_of_libc();
    else
        switched_off_and_on();
    return 0;
}
