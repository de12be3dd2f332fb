/* Sampled and [unsampled] time together add up to what the clocks say. The test plays the clocks,
 * the timers and the batch. */
#include <stdlib.h>

#include "agent/modules/modules.h"
#include "agent/sources/cpu/ledger.h"
#include "agent/sources/cpu/timer.h"
#include "tests/unit/support/unit.h"

#define MS(count) ((count) * (int64_t)NS_PER_MS)

enum { PERIOD_NS = 10 * NS_PER_MS };

static struct {
    struct thread *thread;
    bool has_no_timer;
    int64_t process_ns;
    int64_t sender_ns;
    int64_t unsampled_ns[2]; /* of no thread, and of any */
    int64_t profiler_ns;
} scene;

uint32_t timer_hz(const struct thread *thread)
{
    (void)thread;
    return scene.has_no_timer ? 0 : settings[SETTING_RATE];
}

struct module *modules_find(uintptr_t address)
{
    (void)address;
    return NULL;
}

uint64_t batch_number(void)
{
    return 1;
}

uint32_t batch_add_thread(struct thread *thread, int64_t user_ns, int64_t system_ns)
{
    (void)thread, (void)user_ns, (void)system_ns;
    return 1;
}

void batch_add_sample_as(uint32_t thread_id, const struct batch_sample *sample)
{
    assert_true(sample->metric == METRIC_CPU && sample->amount > 0 && sample->count == 0);
    if (sample->addresses[0] == WIRE_MARKER_PROFILER)
        scene.profiler_ns += sample->amount;
    else
        scene.unsampled_ns[thread_id] += sample->amount;
}

static int start(void **state)
{
    (void)state;
    bytes_zero(&scene, sizeof scene);
    settings_load(NULL);
    threads_forget();
    scene.thread = thread_current();
    scene.process_ns = MS(777);
    ledger_start(scene.process_ns);
    return 0;
}

static void use_cpu(int64_t thread_ns, int64_t unknown_thread_ns, int64_t sender_ns)
{
    scene.sender_ns += sender_ns;
    scene.process_ns += thread_ns + unknown_thread_ns + sender_ns;
    ledger_charge(scene.thread, thread_ns);
    ledger_charge_process(scene.process_ns, scene.sender_ns);
}

static int64_t pay_samples(int count)
{
    int64_t paid = 0;
    while (count--)
        paid += ledger_pay(scene.thread, PERIOD_NS);
    return paid;
}

TEST(samples_are_trimmed_to_one_percent_above_the_clock)
{
    use_cpu(MS(1000), 0, 0);
    assert_int_equal(pay_samples(100), MS(1000));
    assert_int_equal(pay_samples(5), MS(10));
    ledger_settle(HARVEST_FINAL);
    assert_int_equal(scene.unsampled_ns[0] + scene.unsampled_ns[1], 0);
}

TEST(a_thread_is_not_paid_for_the_time_of_others)
{
    use_cpu(MS(30), MS(1000), 0);
    assert_int_equal(pay_samples(20), MS(30) + 2 * (int64_t)PERIOD_NS);
}

TEST(missing_samples_are_awaited_until_someone_asks)
{
    use_cpu(MS(1000), 0, 0);
    pay_samples(60);
    ledger_settle(HARVEST_ROUTINE);
    assert_int_equal(scene.unsampled_ns[1], 0);
    ledger_settle(HARVEST_ASKED);
    assert_int_equal(scene.unsampled_ns[1], MS(400));
}

TEST(a_routine_harvest_reports_what_no_sample_will_stand_for)
{
    use_cpu(MS(5001), MS(50), MS(12));
    ledger_settle(HARVEST_ROUTINE);
    assert_int_equal(scene.unsampled_ns[1], MS(5001));
    assert_int_equal(scene.unsampled_ns[0], MS(50));
    assert_int_equal(scene.profiler_ns, MS(12));

    scene.has_no_timer = true;
    use_cpu(MS(20), 0, 0);
    ledger_settle(HARVEST_ROUTINE);
    assert_int_equal(scene.unsampled_ns[1], MS(5021));
}

TEST(threads_shorter_than_a_period_add_up)
{
    for (int i = 0; i < 25; i++) {
        use_cpu(MS(1), 0, 0);
        ledger_close(scene.thread);
        ledger_settle(HARVEST_ROUTINE);
    }
    assert_int_equal(scene.unsampled_ns[1], MS(20));
    ledger_settle(HARVEST_FINAL);
    assert_int_equal(scene.unsampled_ns[1], MS(25));
}

TEST(a_pause_is_left_out)
{
    settings[SETTING_PAUSED] = true;
    use_cpu(0, MS(500), MS(50));
    settings[SETTING_PAUSED] = false;
    use_cpu(0, MS(30), 0);
    ledger_settle(HARVEST_FINAL);
    assert_int_equal(scene.unsampled_ns[0] + scene.profiler_ns, MS(30));
}

TEST(any_history_ends_within_one_percent)
{
    unsigned seed = 1;
    for (int history = 0; history < 200; history++) {
        start(NULL);
        int64_t used = 0, paid = 0;
        for (int round = rand_r(&seed) % 30; round >= 0; round--) {
            int64_t own = MS(rand_r(&seed) % 250), unknown = MS(rand_r(&seed) % 5);
            use_cpu(own, unknown, 0);
            used += own + unknown;
            paid += pay_samples(rand_r(&seed) % 28);
            if (rand_r(&seed) % 4 == 0)
                ledger_close(scene.thread);
            ledger_settle(!round ? HARVEST_FINAL : round % 5 ? HARVEST_ROUTINE : HARVEST_ASKED);
        }
        int64_t reported = paid + scene.unsampled_ns[0] + scene.unsampled_ns[1];
        assert_true(llabs(reported - used) <= used / 100);
        ledger_free();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(samples_are_trimmed_to_one_percent_above_the_clock, start),
        cmocka_unit_test_setup(a_thread_is_not_paid_for_the_time_of_others, start),
        cmocka_unit_test_setup(missing_samples_are_awaited_until_someone_asks, start),
        cmocka_unit_test_setup(a_routine_harvest_reports_what_no_sample_will_stand_for, start),
        cmocka_unit_test_setup(threads_shorter_than_a_period_add_up, start),
        cmocka_unit_test_setup(a_pause_is_left_out, start),
        cmocka_unit_test(any_history_ends_within_one_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
