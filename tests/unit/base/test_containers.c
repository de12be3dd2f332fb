/* The array, table, pool, buffer and reader, against plain models of them. */
#include <stdio.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/pool.h"
#include "lib/base/reader.h"
#include "tests/unit/support/unit.h"

struct item {
    uint32_t key;
    uint32_t value;
};

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

TEST(array_grows_sorts_and_refuses_absurd_sizes)
{
    AUTO_ARRAY ARRAY(uint32_t) numbers = {0};
    for (uint32_t i = 1000; i-- > 0;)
        REQUIRE(ARRAY_PUSH(&numbers, i));
    assert_false(ARRAY_RESERVE(&numbers, SIZE_MAX / 2));
    ARRAY_SORT(&numbers, compare_numbers);
    uint32_t expected = 0;
    ARRAY_EACH (number, &numbers)
        assert_int_equal(*number, expected++);
    assert_int_equal(expected, 1000);
}

TEST(table_agrees_with_an_array_through_adds_and_removals)
{
    enum { KEYS = 300 };
    uint32_t model[KEYS] = {0};
    size_t count = 0;
    uint64_t seed = 1;
    AUTO_TABLE TABLE(struct item) table = {0};
    for (int step = 0; step < 100000; step++) {
        uint32_t key = random_below(&seed, KEYS);
        const struct item *found = TABLE_FIND(&table, &key);
        assert_int_equal(found ? found->value : 0, model[key]);
        if (random_below(&seed, 2)) {
            struct item *item = TABLE_INTERN(&table, &key);
            REQUIRE(item);
            item->value++;
            count += !model[key]++;
        } else {
            TABLE_REMOVE(&table, &key);
            count -= model[key] != 0;
            model[key] = 0;
        }
        assert_int_equal(table.count, count);
    }
}

TEST(pool_numbers_strings_in_order_and_never_moves_them)
{
    struct pool pool = {0};
    assert_int_equal(pool_find(&pool, "a", 1), NO_ID);
    REQUIRE(pool_intern(&pool, "a\0b", 3) == 0);
    const char *first = pool.entries.items[0].bytes;
    for (uint32_t round = 0; round < 2; round++) {
        for (uint32_t i = 1; i < 2000; i++)
            assert_int_equal(pool_intern(&pool, &i, sizeof i), i);
    }
    assert_int_equal(pool_find(&pool, "a", 1), NO_ID);
    assert_int_equal(pool_find(&pool, "a\0b", 3), 0);
    assert_ptr_equal(pool.entries.items[0].bytes, first);
    pool_free(&pool);
}

TEST(buffer_prints_every_length_and_stays_failed)
{
    AUTO_BUFFER struct buffer buffer = {0};
    assert_string_equal(buffer_text(&buffer), "");
    for (int width = 1; width < 600; width++) {
        buffer_truncate(&buffer, 0);
        buffer_printf(&buffer, "%*d", width, 7);
        assert_int_equal(strlen(buffer_text(&buffer)), width);
        assert_int_equal(buffer_text(&buffer)[width - 1], '7');
    }
    assert_null(buffer_extend(&buffer, SIZE_MAX));
    buffer_add(&buffer, "more");
    assert_true(buffer.failed);
    assert_int_equal(buffer.size, 599);
}

TEST(varints_come_back_and_short_input_fails)
{
    for (unsigned bit = 0; bit < 64; bit++) {
        AUTO_BUFFER struct buffer buffer = {0};
        buffer_varint(&buffer, UINT64_MAX >> bit);
        struct reader whole = reader_of(buffer.data, buffer.size);
        assert_int_equal(reader_varint(&whole), UINT64_MAX >> bit);
        assert_false(whole.failed || whole.left);
        struct reader cut = reader_of(buffer.data, buffer.size - 1);
        assert_int_equal(reader_varint(&cut), 0);
        assert_true(cut.failed);
    }
    struct reader unended = reader_of("ab\0cd", 5);
    assert_string_equal(reader_text(&unended), "ab");
    assert_string_equal(reader_text(&unended), "");
    assert_true(unended.failed);
}

TEST(table_that_was_filled_as_an_array_finds_adds_and_removes)
{
    AUTO_TABLE TABLE(struct { uint32_t key; }) table = {0};
    REQUIRE(ARRAY_RESERVE(&table, 100));
    for (uint32_t key = 0; key < 100; key++)
        table.items[table.count++].key = key;
    assert_ptr_equal(TABLE_FIND(&table, &(uint32_t){42}), &table.items[42]);
    TABLE_REMOVE(&table, &(uint32_t){7});
    assert_null(TABLE_FIND(&table, &(uint32_t){7}));
    for (uint32_t key = 0; key < 101; key++)
        assert_non_null(TABLE_INTERN(&table, &key));
    assert_int_equal(table.count, 101);
}

TEST(an_error_may_quote_itself)
{
    struct error error;
    assert_false(error_set(&error, ERROR_LIMIT, "too %s", "large"));
    assert_false(error_set(&error, error.code, "a.out: %s", error.message));
    assert_string_equal(error.code, ERROR_LIMIT);
    assert_string_equal(error.message, "a.out: too large");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(array_grows_sorts_and_refuses_absurd_sizes),
        cmocka_unit_test(table_agrees_with_an_array_through_adds_and_removals),
        cmocka_unit_test(table_that_was_filled_as_an_array_finds_adds_and_removes),
        cmocka_unit_test(pool_numbers_strings_in_order_and_never_moves_them),
        cmocka_unit_test(buffer_prints_every_length_and_stays_failed),
        cmocka_unit_test(varints_come_back_and_short_input_fails),
        cmocka_unit_test(an_error_may_quote_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
