/* The index of generated code against a plain array, and the bounds on it and on kept names. */
#include <stdio.h>

#include "agent/jit/code_index.h"
#include "agent/modules/names.h"
#include "tests/unit/support/unit.h"

static void add(struct code_index *index, uint64_t start, uint64_t size, uint64_t name)
{
    code_index_add(index, &(struct named_code){.start = start, .end = start + size, .name = name});
}

static uint64_t name_at(struct code_index *index, uint64_t address)
{
    const struct named_code *code = code_index_find(index, address);
    return code ? code->name : 0;
}

TEST(the_last_line_that_covers_an_address_names_it)
{
    enum { SPACE = 4096, LONGEST = 300 };
    static uint64_t expected[SPACE + LONGEST];
    struct code_index index = {0};
    uint64_t seed = 20;
    for (uint64_t name = 1; name < 5000; name++) {
        uint32_t start = random_below(&seed, SPACE);
        uint32_t size = 1 + random_below(&seed, name % 16 ? 8 : LONGEST);
        add(&index, start, size, name);
        for (uint32_t i = 0; i < size; i++)
            expected[start + i] = name;
        for (size_t i = 0; name % 50 == 0 && i < LENGTH_OF(expected); i++)
            assert_int_equal(name_at(&index, i), expected[i]);
    }
    assert_false(index.has_forgotten);
    code_index_free(&index);
}

TEST(a_full_index_stops_growing_and_keeps_what_runs)
{
    const uint64_t last = 3 * (uint64_t)MOST_INDEXED_CODE;
    struct code_index index = {0};
    size_t full_size = 0;
    for (uint64_t name = 1; name <= last; name++) {
        add(&index, name * 64, 64, name);
        if (name % 1000 == 0)
            assert_int_equal(name_at(&index, 64), 1);
        full_size = name == MOST_INDEXED_CODE ? index.nodes.size : full_size;
    }
    assert_int_equal(index.nodes.size, full_size);
    assert_true(index.has_forgotten);
    assert_int_equal(name_at(&index, 128), 0);
    assert_int_equal(name_at(&index, last * 64), last);
    code_index_free(&index);
}

TEST(names_in_use_outlast_the_rest)
{
    uint64_t used = names_add(MODULE_KIND_JIT, "used"), idle = names_add(MODULE_KIND_JIT, "idle");
    for (int i = 0; i < 100000; i++) {
        char name[32];
        snprintf(name, sizeof name, "function %d", i);
        assert_string_equal(names_find(names_add(MODULE_KIND_JIT, name)), name);
        if (i % 1000 == 0)
            assert_string_equal(names_find(used), "used");
    }
    assert_null(names_find(idle));
    names_free();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_line_that_covers_an_address_names_it),
        cmocka_unit_test(a_full_index_stops_growing_and_keeps_what_runs),
        cmocka_unit_test(names_in_use_outlast_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
