/* Catalogs, slices and labels: what is written is what is read, and damage is refused. */
#include <stdio.h>

#include "daemon/base/limits.h"
#include "daemon/encoding/chunk.h"
#include "daemon/encoding/slice.h"
#include "daemon/runs/labels.h"
#include "lib/base/cleanup.h"
#include "tests/unit/support/unit.h"

enum { STACKS = 500, DEEPEST = 12 };

struct stack {
    uint64_t addresses[DEEPEST];
    size_t depth;
    uint32_t series;
};

static void add_random_stack(struct catalog *catalog, struct stack *stack, uint64_t *seed)
{
    stack->depth = 1 + random_below(seed, DEEPEST);
    for (size_t i = 0; i < stack->depth; i++)
        stack->addresses[i] = WIRE_ADDRESS(1, random_below(seed, 3));
    uint32_t node = catalog_stack(catalog, stack->addresses, stack->depth);
    assert_int_equal(catalog_stack(catalog, stack->addresses, stack->depth), node);
    stack->series = catalog_series(
        catalog, (struct series_key){METRIC_CPU, catalog_thread(catalog, 5, 6), node, 0});
}

static void write_random_catalog(struct stack *stacks, struct catalog_copy *copy,
                                 struct buffer *first)
{
    CLEANUP(catalog_free) struct catalog catalog = {0};
    uint64_t seed = 1;
    struct error error;
    catalog_module(&catalog, &(struct module_key){{1}}, "/bin/a", "", 0, MODULE_KIND_ELF);
    for (size_t i = 0; i < STACKS; i++) {
        add_random_stack(&catalog, &stacks[i], &seed);
        if (i % 50 != 49)
            continue;
        AUTO_BUFFER struct buffer chunk = {0};
        chunk_encode(&catalog, &chunk);
        chunk_mark_written(&catalog);
        assert_false(chunk_is_due(&catalog));
        assert_true(chunk_decode(copy, chunk.data, chunk.size, &error));
        if (!first->size)
            buffer_append(first, chunk.data, chunk.size);
    }
}

TEST(chunks_give_back_every_stack)
{
    static struct stack stacks[STACKS];
    CLEANUP(catalog_copy_free) struct catalog_copy copy = {0};
    AUTO_BUFFER struct buffer first = {0};
    write_random_catalog(stacks, &copy, &first);
    for (const struct stack *stack = stacks; stack < stacks + STACKS; stack++) {
        uint32_t node = copy.series.items[stack->series].key.subject;
        for (size_t i = 0; i < stack->depth; i++) {
            struct stack_key key = copy.nodes.items[node].key;
            assert_int_equal(copy.locations.items[key.location].key, stack->addresses[i]);
            node = key.parent;
        }
        assert_int_equal(node, NO_ID);
    }
    for (size_t size = 0; size < first.size; size++) {
        CLEANUP(catalog_copy_free) struct catalog_copy cut = {0};
        struct error error;
        assert_false(chunk_decode(&cut, first.data, size, &error));
        assert_string_equal(error.code, ERROR_BAD_FILE);
    }
}

TEST(chunks_keep_every_kind_of_series_and_module)
{
    enum { KINDS = 300, LATER_MODULE_KIND = 9 };
    CLEANUP(catalog_free) struct catalog catalog = {0};
    catalog_module(&catalog, &(struct module_key){{1}}, "/bin/a", "", WIRE_MODULE_HOOKED,
                   LATER_MODULE_KIND);
    catalog_stack(&catalog, (uint64_t[]){WIRE_ADDRESS(1, 1), WIRE_ADDRESS(1, 2)}, 2);
    for (uint32_t kind = 0; kind < KINDS; kind++) {
        uint32_t thread = catalog_thread(&catalog, kind, 1);
        catalog_series(&catalog, (struct series_key){kind, thread, kind % 2, 0});
        catalog_series(&catalog, (struct series_key){kind, thread, 1, kind != SERIES_NOTE});
    }
    AUTO_BUFFER struct buffer chunk = {0};
    CLEANUP(catalog_copy_free) struct catalog_copy copy = {0};
    struct error error;
    chunk_encode(&catalog, &chunk);
    REQUIRE(chunk_decode(&copy, chunk.data, chunk.size, &error));
    REQUIRE(copy.series.count == catalog.series.count && copy.modules.count == 1);
    assert_memory_equal(copy.series.items, catalog.series.items,
                        copy.series.count * sizeof(struct series));
    assert_memory_equal(copy.modules.items, catalog.modules.items, sizeof(struct catalog_module));
}

TEST(a_full_catalog_keeps_only_the_leaf)
{
    CLEANUP(catalog_free) struct catalog catalog = {0};
    uint64_t known[] = {WIRE_ADDRESS(1, 1), WIRE_ADDRESS(1, 2), WIRE_ADDRESS(1, 3)};
    catalog_stack(&catalog, known, 2);
    catalog.text_size = MAX_CATALOG_SIZE;
    uint32_t node = catalog_stack(&catalog, known, 3);
    struct stack_key leaf = catalog.tree.nodes.items[node].key;
    struct stack_key root = catalog.tree.nodes.items[leaf.parent].key;
    assert_int_equal(catalog.locations.items[leaf.location].key, known[0]);
    assert_int_equal(catalog.locations.items[root.location].key, WIRE_MARKER_OVERFLOW);
    assert_int_equal(root.parent, NO_ID);
}

TEST(slices_add_up_exactly)
{
    static const struct amounts forms[] = {
        {10000000, 1}, {30000000, 3}, {1ULL << 40, 0}, {12345, 2}, {0, 9}};
    CLEANUP(slice_free) struct slice slice = {.conditions = {100, 0, WIRE_BATCH_WALL}}, sum = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    struct error error;
    assert_true(slice_reserve(&slice, 5000));
    for (uint32_t i = LENGTH_OF(forms); i--;)
        slice_add(&slice, i * 1000, forms[i], MERGE_SUM);
    slice_encode(&slice, &bytes);
    assert_false(slice_add_encoded(&sum, bytes.data, bytes.size, 4000, &error));
    assert_true(slice_add_encoded(&sum, bytes.data, bytes.size, 4001, &error));
    assert_true(slice_add_encoded(&sum, bytes.data, bytes.size, 4001, &error));
    assert_int_equal(sum.touched.count, LENGTH_OF(forms));
    assert_int_equal(sum.conditions.flags, WIRE_BATCH_WALL);
    for (size_t i = 0; i < LENGTH_OF(forms); i++) {
        assert_int_equal(sum.amounts.items[i * 1000].first, 2 * forms[i].first);
        assert_int_equal(sum.amounts.items[i * 1000].second, 2 * forms[i].second);
    }
    assert_false(slice_add_encoded(&sum, bytes.data, bytes.size - 1, 4001, &error));
}

static void add_through_encoding(struct slice *sum, struct slice *slice)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct error error;
    slice_encode(slice, &bytes);
    assert_true(slice_add_encoded(sum, bytes.data, bytes.size, 1000, &error));
    slice_clear(slice);
}

TEST(a_maximum_stays_one_through_two_rollups)
{
    static const uint64_t seconds[] = {5, 9, 0, 7};
    CLEANUP(slice_free) struct slice second = {0}, minute = {0}, hour = {0};
    REQUIRE(slice_reserve(&second, 1000));
    for (size_t i = 0; i < LENGTH_OF(seconds); i++) {
        slice_add(&second, 3, (struct amounts){seconds[i], 1}, MERGE_SUM);
        if (seconds[i])
            slice_add(&second, 900, (struct amounts){seconds[i], 1}, MERGE_MAXIMUM);
        add_through_encoding(&minute, &second);
        if (i % 2)
            add_through_encoding(&hour, &minute);
    }
    REQUIRE(hour.amounts.count == 901);
    assert_int_equal(hour.amounts.items[3].first, 21);
    assert_int_equal(hour.amounts.items[900].first, 9);
    assert_int_equal(hour.amounts.items[900].second, 3);
}

/* A second one would be added to the first; see add_amounts in daemon/query/import.c. */
TEST(only_stacks_have_several_metrics)
{
    unsigned subjects = 0;
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++) {
        assert_true(metric->subject == SUBJECT_STACK || !(subjects & 1U << metric->subject));
        subjects |= 1U << metric->subject;
    }
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(cgroups_name_units_and_containers)
{
    static const char *const cases[][3] = {
        {"", "0::/system.slice/nginx.service\n", "unit nginx.service "},
        {"", "0::/user.slice/user@1000.service/app.slice/web.service/worker\n",
         "unit web.service "},
        {"", "0::/system.slice/docker-" ID ".scope\n", "container 0123456789ab "},
        {"", "2:cpu:/docker/" ID "\n0::/\n", "container 0123456789ab "},
        {"", "0::/lxc.payload.db/system.slice/pg.service\n", "unit pg.service container db "},
        {"a=1, unit=mine,bad,a=2", "0::/x.service\n", "unit mine a 2 "},
        {"", "0::/\n", ""},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_BUFFER struct buffer labels = {0};
        labels_add_list(&labels, cases[i][0]);
        labels_add_cgroup(&labels, cases[i][1]);
        for (size_t at = 0; at < labels.size; at++)
            if (!labels.data[at])
                labels.data[at] = ' ';
        assert_string_equal(buffer_text(&labels), cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_give_back_every_stack),
        cmocka_unit_test(chunks_keep_every_kind_of_series_and_module),
        cmocka_unit_test(a_full_catalog_keeps_only_the_leaf),
        cmocka_unit_test(slices_add_up_exactly),
        cmocka_unit_test(a_maximum_stays_one_through_two_rollups),
        cmocka_unit_test(only_stacks_have_several_metrics),
        cmocka_unit_test(cgroups_name_units_and_containers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
