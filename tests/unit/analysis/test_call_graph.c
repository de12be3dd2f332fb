/* The call tree and graph, against sums taken one sample at a time. */
#include "lib/analysis/call_graph.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

enum { MAX_FUNCTIONS = 16, MAX_FRAMES = 64 };

struct sums {
    uint64_t self[MAX_FUNCTIONS];
    uint64_t total[MAX_FUNCTIONS];
    uint64_t edge_self[MAX_FUNCTIONS][MAX_FUNCTIONS];
    uint64_t edge_total[MAX_FUNCTIONS][MAX_FUNCTIONS];
    uint64_t all;
};

static size_t functions_leaf_first(const struct profile *profile, uint32_t stack, uint32_t *path)
{
    size_t depth = 0;
    for (; stack != NO_ID; stack = profile->stacks.items[stack].key.parent) {
        const struct profile_location *at =
            &profile->locations.items[profile->stacks.items[stack].key.location];
        for (uint32_t i = profile->show_inlined ? 0 : at->frame_count - 1; i < at->frame_count; i++)
            path[depth++] = profile->frames.items[at->first_frame + i].function;
    }
    return depth;
}

static void add_sample(struct sums *sums, const struct profile *profile,
                       const struct profile_sample *sample)
{
    uint32_t path[MAX_FRAMES] = {0};
    size_t depth = functions_leaf_first(profile, sample->key.stack, path);
    bool seen[MAX_FUNCTIONS] = {0}, edge_seen[MAX_FUNCTIONS][MAX_FUNCTIONS] = {0};
    sums->all += sample->amount;
    sums->self[path[0]] += sample->amount;
    if (depth > 1)
        sums->edge_self[path[1]][path[0]] += sample->amount;
    for (size_t i = 0; i < depth; i++) {
        sums->total[path[i]] += seen[path[i]] ? 0 : sample->amount;
        seen[path[i]] = true;
        if (i && !edge_seen[path[i]][path[i - 1]]) {
            sums->edge_total[path[i]][path[i - 1]] += sample->amount;
            edge_seen[path[i]][path[i - 1]] = true;
        }
    }
}

static void check_graph(const struct profile *profile, const struct sums *sums)
{
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    REQUIRE(call_graph_build(&graph, profile));
    assert_int_equal(graph.total, sums->all);
    assert_int_equal(graph.samples, sums->all / SKETCH_PERIOD_NS);
    for (uint32_t caller = 0; caller < graph.rows.count; caller++) {
        assert_int_equal(graph.rows.items[caller].self, sums->self[caller]);
        assert_int_equal(graph.rows.items[caller].total, sums->total[caller]);
        for (uint32_t callee = 0; callee < graph.rows.count; callee++) {
            struct call_edge_key key = {caller, callee};
            const struct call_edge *edge = TABLE_FIND(&graph.edges, &key);
            assert_int_equal(edge ? edge->total : 0, sums->edge_total[caller][callee]);
            assert_int_equal(edge ? edge->self : 0, sums->edge_self[caller][callee]);
        }
    }
}

static void check_tree(const struct profile *profile, const struct sums *sums)
{
    AUTO_CALL_TREE struct call_tree tree = {0};
    REQUIRE(call_tree_build(&tree, profile));
    uint64_t self[MAX_FUNCTIONS] = {0}, of_roots = 0;
    ARRAY_EACH (node, &tree.nodes) {
        assert_true(node->total > 0);
        self[node->key.function] += node->self;
        of_roots += node->key.parent == NO_ID ? node->total : 0;
    }
    assert_memory_equal(self, sums->self, sizeof self);
    assert_int_equal(of_roots, sums->all);
}

TEST(each_sample_counts_once_for_each_function_and_call)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        AUTO_PROFILE struct profile *profile = sketch_random(seed);
        profile->show_inlined = seed % 2;
        profile->metric = seed % 3 ? METRIC_CPU : METRIC_WALL;
        struct sums sums = {0};
        ARRAY_EACH (sample, &profile->samples)
            if (sample->key.metric == profile->metric)
                add_sample(&sums, profile, sample);
        check_graph(profile, &sums);
        check_tree(profile, &sums);
    }
}

TEST(recursion_is_apart_however_inlining_is_shown)
{
    for (int inlined = 0; inlined < 2; inlined++) {
        AUTO_PROFILE struct profile *profile = sketch_new();
        sketch_calls(profile, NOBODY, "main", "walk", 2);
        sketch_calls(profile, NOBODY, "walk+visit", "walk", 40);
        profile->show_inlined = inlined;
        AUTO_CALL_GRAPH struct call_graph graph = {0};
        REQUIRE(call_graph_build(&graph, profile));
        const struct call_row *main_row = &graph.rows.items[0], *walk = &graph.rows.items[1];
        assert_true(main_row->used && !main_row->counted);
        assert_int_equal(walk->calls, 2);
        assert_int_equal(walk->recursive_calls, 40);
    }
}

TEST(depth_needs_no_stack)
{
    AUTO_PROFILE struct profile *profile = sketch_new();
    sketch_samples(profile, NOBODY, "deep", 1);
    struct sample_key key = profile->samples.items[0].key;
    for (int depth = 0; depth < 500000; depth++)
        key.stack = profile_stack(profile, key.stack, 0);
    profile_add_sample(profile, key, SKETCH_PERIOD_NS, 1);
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    REQUIRE(call_graph_build(&graph, profile));
    assert_int_equal(graph.rows.items[0].total, 2 * SKETCH_PERIOD_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sample_counts_once_for_each_function_and_call),
        cmocka_unit_test(recursion_is_apart_however_inlining_is_shown),
        cmocka_unit_test(depth_needs_no_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
