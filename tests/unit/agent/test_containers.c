/* The agent's ring, tally and labels. */
#include <stdio.h>
#include <stdlib.h>

#include "agent/base/tally.h"
#include "agent/record/labels.h"
#include "agent/record/ring.h"
#include "tests/unit/support/unit.h"

static void write_sample(struct ring *ring, struct record *sample, uint32_t number, size_t depth)
{
    sample->count = number;
    sample->depth = (uint16_t)depth;
    for (size_t i = 0; i < depth; i++)
        record_addresses(sample)[i] = number + i;
    ring_commit(ring, sample);
}

static void read_sample(struct ring *ring, uint32_t number)
{
    struct record *sample = ring_peek(ring, ring->written);
    assert_int_equal(sample->count, number);
    for (size_t i = 0; i < sample->depth; i++)
        assert_int_equal(record_addresses(sample)[i], number + i);
    record_addresses(sample)[sample->depth] = UINT64_MAX;
    ring_release(ring);
}

TEST(a_ring_keeps_order_and_refuses_when_full)
{
    static struct ring ring;
    unsigned seed = 1;
    uint32_t written = 0, read = 0, refused = 0;
    for (int round = 0; round < 2000; round++) {
        for (int burst = rand_r(&seed) % 40; burst > 0; burst--) {
            struct record *sample = ring_reserve(&ring, 1024);
            if (sample)
                write_sample(&ring, sample, written++, 1 + (size_t)rand_r(&seed) % 1023);
            refused += !sample;
        }
        assert_int_equal(ring_count(&ring, ring.written, METRIC_CPU), written - read);
        assert_int_equal(ring_count(&ring, ring.written, METRIC_WALL), 0);
        for (int burst = rand_r(&seed) % 40; burst > 0 && read < written; burst--)
            read_sample(&ring, read++);
    }
    assert_true(refused > 0 && read > 10000);
}

TEST(a_tally_sums_keys_of_any_length)
{
    enum { KEYS = 5000 };
    struct tally tally = {0};
    for (int reuse = 0; reuse < 2; reuse++) {
        for (uint64_t i = 0; i < 3 * KEYS; i++) {
            uint64_t key[] = {i % KEYS / 2, 0};
            tally_get(&tally, key, 1 + i % 2, SIZE_MAX)->values[0]++;
        }
        uint64_t position = 0;
        TALLY_EACH (entry, &tally) {
            assert_int_equal(entry->key[0], position++ / 2);
            assert_int_equal(entry->values[0], 3);
        }
        assert_int_equal(position, KEYS);
        assert_null(tally_get(&tally, &(uint64_t){KEYS}, 1, 0));
        assert_non_null(tally_get(&tally, &(uint64_t){7}, 1, 0));
        tally_clear(&tally);
    }
    tally_free(&tally);
}

TEST(a_tally_is_still_searched_after_appending)
{
    enum { KEYS = 5000 };
    struct tally tally = {0};
    tally_get(&tally, &(uint64_t){0}, 1, SIZE_MAX)->values[0]++;
    for (uint64_t i = 0; i < KEYS; i++)
        tally_append(&tally, &i, 1, SIZE_MAX)->values[0]++;
    for (uint64_t i = 0; i < KEYS; i++)
        tally_get(&tally, &i, 1, SIZE_MAX)->values[0]++;
    int64_t sum = 0;
    TALLY_EACH (entry, &tally)
        sum += entry->values[0];
    assert_int_equal(tally.count, KEYS + 1);
    assert_int_equal(sum, 2 * KEYS + 1);
    tally_free(&tally);
}

TEST(labels_have_limits_and_reuse_slots)
{
    static struct labels labels;
    uint64_t packed[MOST_LABEL_WORDS];
    char key[LABEL_KEY_SIZE + 1];
    for (int i = 0; i < MOST_LABELS; i++) {
        snprintf(key, sizeof key, "%d", i);
        assert_int_equal(labels_set(&labels, key, "v"), 0);
    }
    assert_int_equal(labels_set(&labels, "more", "v"), -ENOSPC);
    assert_int_equal(labels_set(&labels, "3", NULL), 0);
    assert_int_equal(labels_set(&labels, "more", "v"), 0);

    assert_int_equal(labels_set(&labels, NULL, NULL), 0);
    assert_int_equal(labels_pack(&labels, packed), 0);
    snprintf(key, sizeof key, "%0*d", LABEL_KEY_SIZE, 0);
    assert_int_equal(labels_set(&labels, key, "v"), -ENAMETOOLONG);
    assert_int_equal(labels_set(&labels, "", "v"), -EINVAL);
    assert_int_equal(labels_set(&labels, "route", "/a/long/one"), 0);
    assert_int_equal(labels_set(&labels, "route", "/b"), 0);
    assert_int_equal(labels_pack(&labels, packed), 2);
    assert_memory_equal(packed, "route\0/b\0\0\0\0\0\0\0", 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_keeps_order_and_refuses_when_full),
        cmocka_unit_test(a_tally_sums_keys_of_any_length),
        cmocka_unit_test(a_tally_is_still_searched_after_appending),
        cmocka_unit_test(labels_have_limits_and_reuse_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
