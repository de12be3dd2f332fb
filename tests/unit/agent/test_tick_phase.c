/* The sender joins a thread that never leaves its CPU, and no other. The test plays the sender. */
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/record/tasks.h"
#include "agent/settings/settings.h"
#include "agent/sources/cpu/tick_phase.h"
#include "tests/unit/support/unit.h"

/* A record needs some part to be linked. */
struct no_part {
    char unused;
};

DEFINE_PART(thread, no_part, no_part_of);

static cpu_set_t all, last;
static struct thread *host;
static pthread_barrier_t barrier;

/* It sleeps on the last CPU, so /proc goes on showing that one. */
static void *sleep_on_last_cpu(void *unused)
{
    sched_setaffinity(0, sizeof last, &last);
    host = thread_current();
    (void)no_part_of(host);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static bool runs_on(const cpu_set_t *expected)
{
    cpu_set_t own;
    return sched_getaffinity(0, sizeof own, &own) == 0 && CPU_EQUAL(&own, expected);
}

/* A first round reaches back to the boot. */
static void review_first_round(int64_t used_ns)
{
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    host->account.observed = true;
    host->account.used_ns = used_ns;
    tick_phase_start();
    tick_phase_review();
}

/* Until then it would move as soon as it may. */
static void wait_until_host_sleeps(void)
{
    for (char status[4096] = ""; *text_line_after(status, "State:\t") != 'S';) {
        usleep(1000);
        int fd = tasks_open(host->tid, "status");
        assert_true(pread(fd, status, sizeof status - 1, 0) > 0);
        close(fd);
    }
}

TEST(only_a_busy_thread_that_may_move_is_joined)
{
    review_first_round(INT64_MAX);
    assert_true(runs_on(&all)); /* It is pinned. */

    wait_until_host_sleeps();
    assert_int_equal(sched_setaffinity(host->tid, sizeof all, &all), 0);
    review_first_round(NS_PER_MS);
    assert_true(runs_on(&all));

    review_first_round(INT64_MAX);
    assert_true(runs_on(prctl(PR_GET_SECCOMP) ? &all : &last));
    host->account.used_ns = 0;
    tick_phase_review();
    assert_true(runs_on(&all));

    settings[SETTING_PAUSED] = true;
    review_first_round(INT64_MAX);
    assert_true(runs_on(&all));
}

int main(void)
{
    pthread_t thread;
    sched_getaffinity(0, sizeof all, &all);
    for (int cpu = CPU_SETSIZE - 1; !CPU_COUNT(&last); cpu--)
        if (CPU_ISSET(cpu, &all))
            CPU_SET(cpu, &last);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, sleep_on_last_cpu, NULL);
    pthread_barrier_wait(&barrier);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_busy_thread_that_may_move_is_joined),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    return failures;
}
