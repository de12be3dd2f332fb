/* The memo finds what it was given, and tells apart everything that differs. */
#include "daemon/encoding/memo.h"
#include "lib/base/cleanup.h"
#include "tests/unit/support/failing_allocator.h"
#include "tests/unit/support/unit.h"

enum { DEEPEST = 6 };

/* Few values, zero among them, so that most cases differ from another in one word or in length. */
enum { VALUES = 3 };

/* Spells `number` in the context's two words and then the addresses. */
static struct memo_entry *find(struct memo *memo, size_t depth, uint32_t number)
{
    uint64_t words[2 + DEEPEST];
    for (size_t i = 0; i < LENGTH_OF(words); i++, number /= VALUES)
        words[i] = number % VALUES;
    struct memo_context context = {{words[0], words[1]}};
    return memo_find(memo, memo_expect(memo, context, words + 2, depth));
}

TEST(each_case_has_its_own_entry_as_the_memo_grows)
{
    CLEANUP(memo_free) struct memo memo = {0};
    for (int pass = 0; pass < 2; pass++) {
        uint32_t series = 0, cases = VALUES * VALUES;
        for (size_t depth = 0; depth <= DEEPEST; depth++, cases *= VALUES) {
            for (uint32_t number = 0; number < cases; number++) {
                struct memo_entry *entry = find(&memo, depth, number);
                REQUIRE(entry);
                series++;
                assert_int_equal(entry->series_plus_one, pass ? series : 0);
                entry->series_plus_one = series;
            }
        }
        assert_int_equal(memo.count, series);
    }
}

TEST(a_failure_to_grow_loses_nothing)
{
    CLEANUP(memo_free) struct memo memo = {0};
    REQUIRE(find(&memo, DEEPEST, 0));
    allocator_fail_after(0);
    uint32_t count = 0;
    for (struct memo_entry *entry; count < 1000 && (entry = find(&memo, DEEPEST, count));)
        entry->series_plus_one = ++count;
    assert_true(allocator_has_failed());
    for (uint32_t number = 0; number < count; number++) {
        const struct memo_entry *entry = find(&memo, DEEPEST, number);
        REQUIRE(entry);
        assert_int_equal(entry->series_plus_one, number + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_has_its_own_entry_as_the_memo_grows),
        cmocka_unit_test(a_failure_to_grow_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
