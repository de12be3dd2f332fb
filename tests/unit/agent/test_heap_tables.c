/* The heap profiler's arithmetic, and its tables of blocks and sites. */
#include <math.h>

#include "agent/sources/heap/blocks.h"
#include "agent/sources/heap/estimate.h"
#include "agent/sources/heap/sites.h"
#include "tests/unit/support/unit.h"

static const uint32_t intervals[] = {WIRE_MIN_HEAP_INTERVAL, WIRE_DEFAULT_HEAP_INTERVAL,
                                     WIRE_MAX_HEAP_INTERVAL};

TEST(a_weight_times_its_chance_is_the_block)
{
    for (size_t i = 0; i < LENGTH_OF(intervals); i++) {
        for (uint64_t size = 0; size < UINT64_C(1) << 40; size += size / 8 + 1) {
            double chance = -expm1(-((double)size + 1) / intervals[i]);
            struct estimate estimate = estimate_block(size, intervals[i]);
            assert_true(fabs((double)estimate.bytes * chance - (double)size) <=
                        1e-3 * (double)size);
            assert_true(fabs((double)estimate.object_parts / OBJECT_PARTS * chance - 1) < 1e-3);
        }
    }
}

TEST(gaps_are_exponential)
{
    uint64_t seed = 1;
    for (int draw = 0; draw < 100000; draw++) {
        uint64_t random = estimate_random(&seed) >> draw % 48;
        uint32_t interval = intervals[draw % LENGTH_OF(intervals)];
        double exact = -log(ldexp((double)(random | 1), -64)) * interval;
        assert_true(fabs((double)estimate_gap(random, interval) - exact) < 1 + 1e-7 * interval);
    }
}

static uint64_t sum_taken;

static void add_taken(uint64_t value)
{
    sum_taken += value;
}

TEST(blocks_of_any_alignment_fit_up_to_the_stated_limit)
{
    const uintptr_t most_blocks = 90000, largest_heap = (uintptr_t)1 << 39;
    assert_true(blocks_open());
    for (uintptr_t stride = 16; stride <= 1 << 28; stride *= 16) {
        uintptr_t limit = LESSER(most_blocks, largest_heap / stride);
        for (uintptr_t number = 1; number <= limit; number++)
            assert_true(blocks_add(number * stride, number));
        assert_int_equal(blocks_take(stride + 8), 0);
        assert_int_equal(blocks_take(5 * stride), 5);
        assert_int_equal(blocks_take(5 * stride), 0);
        sum_taken = 0;
        blocks_take_all(add_taken);
        assert_int_equal(sum_taken, limit * (limit + 1) / 2 - 5);
    }
}

/* Neighbours share a place in the filter, and so do addresses that differ only above bit 31. */
TEST(the_filter_hides_no_block_however_many_share_its_place)
{
    enum { NEIGHBOURS = 16, MOST_BLOCKS = 400 };
    assert_true(blocks_open());
    uint64_t seed = 1;
    for (uint32_t count = 1; count <= MOST_BLOCKS; count += count / 2 + 1) {
        bool is_listed[MOST_BLOCKS] = {false};
        for (int step = 0; step < 5000; step++) {
            uintptr_t number = random_below(&seed, count);
            uintptr_t address =
                (count << 20) + number % NEIGHBOURS * 8 + (number / NEIGHBOURS << 32);
            assert_int_equal(blocks_take(address), is_listed[number] ? address : 0);
            is_listed[number] = random_below(&seed, 2);
            assert_true(!is_listed[number] || blocks_add(address, address));
        }
        blocks_take_all(add_taken);
    }
}

static size_t visits;

static void count_visit(struct site *site)
{
    (void)site;
    visits++;
}

static struct site *site_at(uint64_t address)
{
    struct site_key key = {.stack_digest = address};
    struct site *site = sites_find(&key);
    return site ? site
                : sites_add(&key, &(struct site_contents){.addresses = &address, .depth = 1});
}

TEST(a_site_is_reused_only_when_it_is_idle_and_reported)
{
    assert_true(sites_open());
    struct site *site = site_at(1);
    assert_ptr_equal(site_at(1), site);
    site_mark_changed(site);
    site_mark_changed(site);
    sites_visit_changed(count_visit);
    assert_int_equal(visits, 1);

    site_release(site);
    sites_sweep();
    assert_ptr_not_equal(site_at(2), site);
    site_mark_changed(site);
    site_release(site);
    sites_sweep();
    assert_ptr_not_equal(site_at(3), site);
    sites_visit_changed(count_visit);
    sites_sweep();
    assert_ptr_equal(site_at(4), site);
    assert_ptr_not_equal(site_at(1), site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_weight_times_its_chance_is_the_block),
        cmocka_unit_test(gaps_are_exponential),
        cmocka_unit_test(blocks_of_any_alignment_fit_up_to_the_stated_limit),
        cmocka_unit_test(the_filter_hides_no_block_however_many_share_its_place),
        cmocka_unit_test(a_site_is_reused_only_when_it_is_idle_and_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
