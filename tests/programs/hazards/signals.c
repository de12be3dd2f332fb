/* Programs that depend on which signals they get, and on which they do not. */
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "scene.h"

static _Atomic bool finished;
static _Atomic long profile_signals, strange_signals;

static void *block_without_retrying(void *unused)
{
    const struct timespec moment = {.tv_nsec = 200000};
    struct epoll_event event;
    sigset_t none;
    int poller = epoll_create1(0);
    sigemptyset(&none);
    while (!finished) {
        burn(0.001);
        REQUIRE(poll(NULL, 0, 1) == 0);
        REQUIRE(nanosleep(&moment, NULL) == 0);
        REQUIRE(epoll_wait(poller, &event, 1, 1) == 0);
        REQUIRE(pselect(0, NULL, NULL, NULL, &moment, &none) == 0);
        REQUIRE(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN);
    }
    return unused;
}

/* Until its input ends. */
static void never_retries(void)
{
    pthread_t threads[] = {start_thread(block_without_retrying, NULL),
                           start_thread(block_without_retrying, NULL)};
    work();
    REQUIRE(puts("ready") >= 0 && fflush(stdout) == 0);
    REQUIRE(poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1) == 1);
    finished = true;
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void reset_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        KEEP(signal(number, SIG_DFL));
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void resets_and_execs(void)
{
    static char fewer[24];
    long left = arguments[2] ? strtol(arguments[2], NULL, 10) : 20;
    reset_signals();
    if (left == 0) {
        REQUIRE(execl("/nonexistent", "nothing", NULL) < 0 && errno == ENOENT);
        work();
        return;
    }
    burn(0.003);
    snprintf(fewer, sizeof(fewer), "%ld", left - 1);
    REQUIRE(execl(arguments[0], arguments[0], arguments[1], fewer, NULL) == 0);
}

static void count_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number == SIGPROF && info->si_code == SI_KERNEL)
        profile_signals++;
    else
        strange_signals++;
}

static void profiles_itself(void)
{
    struct sigaction action = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO}, before;
    struct itimerval timer = {{0, 20000}, {0, 20000}}, old;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, &action, &before) == 0)
            REQUIRE(before.sa_handler == SIG_DFL || before.sa_handler == SIG_IGN);
    REQUIRE(setitimer(ITIMER_PROF, &timer, &old) == 0 && !timerisset(&old.it_interval));
    work();
    while (profile_signals < 5)
        KEEP(0);
    REQUIRE(getitimer(ITIMER_PROF, &old) == 0 && old.it_interval.tv_usec == 20000);
    REQUIRE(strange_signals == 0);
}

static void waits_for_signals(void)
{
    sigset_t all, pending;
    struct signalfd_siginfo info;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    int signals = signalfd(-1, &all, SFD_NONBLOCK), number;
    for (int sent = 1; sent < NSIG; sent++) {
        if (sent == SIGKILL || sent == SIGSTOP || !sigismember(&all, sent))
            continue;
        REQUIRE(kill(getpid(), sent) == 0);
        usleep(1000);
        REQUIRE(sigwait(&all, &number) == 0 && number == sent);
    }
    work();
    sigemptyset(&pending); /* the kernel fills only its start */
    REQUIRE(sigpending(&pending) == 0 && sigisemptyset(&pending));
    REQUIRE(read(signals, &info, sizeof(info)) < 0 && errno == EAGAIN);
    kill(getpid(), SIGTERM);
    REQUIRE(read(signals, &info, sizeof(info)) > 0 && info.ssi_signo == SIGTERM);
}

static void blocks_all_in_workers(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_join(start_thread(work_on_thread, NULL), NULL);
}

static void *spin_until_cancelled(void *started)
{
    /* NOLINTNEXTLINE(cert-pos47-c): it is the hazard */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(started);
    while (!finished)
        KEEP(0);
    return NULL;
}

static void cancels_threads(void)
{
    sem_t started;
    sem_init(&started, 0, 0);
    for (int i = 0; i < 30; i++) {
        void *result = NULL;
        pthread_t thread = start_thread(spin_until_cancelled, &started);
        REQUIRE(sem_wait(&started) == 0 && usleep(2000) == 0);
        REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        REQUIRE(result == PTHREAD_CANCELED);
    }
    work();
}

static void dies_of_sigpipe(void)
{
    int ends[2], status = 0;
    REQUIRE(pipe(ends) == 0 && close(ends[0]) == 0);
    pid_t child = fork();
    if (child == 0) {
        reset_signals();
        _exit((int)write(ends[1], "", 1));
    }
    REQUIRE(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGPIPE);
    work();
}

static void work_on_timer(union sigval done)
{
    work();
    sem_post(done.sival_ptr);
}

/* libc starts this thread itself, and then installs its own handler for signal 33. */
static void uses_a_timer_thread(void)
{
    sem_t done;
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = work_on_timer,
                             .sigev_value.sival_ptr = &done};
    sem_init(&done, 0, 0);
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL) == 0);
    REQUIRE(sem_wait(&done) == 0 && setgid(getgid()) == 0);
}

/* Once there has been a thread, glibc has a handler that ignores these. */
static void gets_stray_timer_signals(void)
{
    static char zeros[256];
    void *values[] = {NULL, (void *)1, zeros, (void *)work};
    pthread_join(start_thread(work_on_thread, NULL), NULL);
    for (size_t i = 0; i < LENGTH_OF(values); i++) {
        siginfo_t info = {.si_signo = 33, .si_code = SI_TIMER};
        info.si_value.sival_ptr = values[i];
        info.si_overrun = 1000000;
        REQUIRE(syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), 33, &info) == 0);
    }
}

SCENES(SCENE(gets_stray_timer_signals), SCENE(uses_a_timer_thread), SCENE(never_retries),
       SCENE(resets_and_execs), SCENE(profiles_itself), SCENE(waits_for_signals),
       SCENE(blocks_all_in_workers), SCENE(cancels_threads), SCENE(dies_of_sigpipe))
