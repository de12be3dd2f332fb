/* A hook records its caller's stack, and each thread has its own parts. */
#include <execinfo.h>
#include <string.h>

#include "agent/record/record.h"
#include "agent/unwind/unwind.h"
#include "tests/unit/support/unit.h"

struct odd_part {
    char bytes[21];
};

DEFINE_PART(thread, odd_part, first_of);
DEFINE_PART(thread, odd_part, second_of);

static const struct record values = {.metric = METRIC_WALL, .count = 3, .amount = 5, .detail = 7};
static bool records_again;
static void *expected[64];
static int expected_depth;

__attribute__((noinline)) static void hook(void)
{
    record_call(&values, (uintptr_t)__builtin_return_address(0));
    expected_depth = backtrace(expected, LENGTH_OF(expected));
}

static void recorded(bool ring_is_half_full)
{
    (void)ring_is_half_full;
    if (records_again)
        hook();
}

static int start(void **state)
{
    (void)state;
    threads_forget();
    records_again = false;
    return 0;
}

static struct record *only_record(struct thread *thread)
{
    assert_int_equal(ring_count(&thread->ring, thread->ring.written, METRIC_WALL), 1);
    return ring_peek(&thread->ring, thread->ring.written);
}

TEST(a_hook_records_its_callers_stack_and_labels)
{
    struct thread *thread = thread_current();
    labels_set(&thread->labels, "a", "b");
    hook();
    struct record *record = only_record(thread);
    assert_true(record->count == 3 && record->amount == 5 && record->detail == 7 && record->whole);
    assert_memory_equal(record_labels(record), "a\0b", 4);

    /* A sanitizer's backtrace has frames of its own on top. */
    assert_in_range(record->depth, 3, expected_depth - 1);
    void **callers = expected + expected_depth - record->depth;
    for (size_t i = 0; i < record->depth; i++)
        assert_int_equal(record_addresses(record)[i], (uintptr_t)callers[i] - 1);
}

TEST(a_caller_that_is_not_found_is_kept_alone)
{
    record_call(&values, 0x1001);
    struct record *record = only_record(thread_current());
    assert_true(record->depth == 1 && record_addresses(record)[0] == 0x1000 && !record->whole);
}

TEST(a_hook_inside_a_record_is_counted_as_lost)
{
    records_again = true;
    hook();
    only_record(thread_current());
    assert_int_equal(thread_current()->lost_samples, values.count);
}

TEST(parts_overlap_nothing)
{
    struct thread *threads[] = {thread_claim(), thread_claim()};
    struct odd_part *parts[] = {first_of(threads[0]), second_of(threads[0]), first_of(threads[1]),
                                second_of(threads[1])};
    void *stack_top = threads[0]->handler_stack_top;
    for (size_t i = 0; i < LENGTH_OF(parts); i++) {
        assert_memory_equal(parts[i], &(struct odd_part){{0}}, sizeof *parts[i]);
        memset(parts[i], 0xff, sizeof *parts[i]);
    }
    assert_ptr_equal(threads[0]->handler_stack_top, stack_top);
}

int main(void)
{
    unwind_init();
    record_init(recorded);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_hook_records_its_callers_stack_and_labels, start),
        cmocka_unit_test_setup(a_caller_that_is_not_found_is_kept_alone, start),
        cmocka_unit_test_setup(a_hook_inside_a_record_is_counted_as_lost, start),
        cmocka_unit_test(parts_overlap_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
