/* Tests folded stacks and the callgrind format against the call graph of seeded profiles. */
#include "lib/analysis/call_graph.h"
#include "lib/formats/callgrind.h"
#include "lib/formats/folded.h"
#include "lib/formats/label_name.h"
#include "tests/unit/formats/random_profile.h"
#include "tests/unit/support/unit.h"

enum { SEEDS = 40, FUNCTIONS = 12 };

static struct profile *small_profile(unsigned seed)
{
    struct profile *profile = random_profile((struct profile_shape){seed, FUNCTIONS, 200, 8});
    profile->show_inlined = seed % 2;
    profile->metric = seed % 3 ? METRIC_CPU : METRIC_WALL;
    return profile;
}

static uint64_t number_at(const char *text)
{
    return strtoull(text, NULL, 10);
}

TEST(folded_counts_add_up_to_the_total)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        AUTO_PROFILE struct profile *profile = small_profile(seed);
        profile->rate_hz = 1 + seed * 25;
        AUTO_CALL_TREE struct call_tree tree = {0};
        AUTO_BUFFER struct buffer text = {0};
        assert_true(call_tree_build(&tree, profile) && folded_write(&text, profile));
        uint64_t sum = 0;
        for (const char *space = buffer_text(&text); (space = strchr(space, ' ')); space++) {
            assert_true(number_at(space) > 0);
            sum += number_at(space);
        }
        assert_int_equal(sum, (tree.total * profile->rate_hz + 500000000) / 1000000000);
    }
}

/* One sample of `ns` in a function of that name, called by f0 `depth` times over. */
static struct profile *profile_of_one(const char *name, unsigned depth, uint64_t ns)
{
    struct profile *profile = random_profile((struct profile_shape){.functions = 2});
    profile->functions.items[1].key.name = profile_string(profile, name);
    uint32_t stack = NO_ID;
    while (depth-- > 0)
        stack = profile_stack(profile, stack, 0);
    profile_add_sample(profile, (struct sample_key){.stack = profile_stack(profile, stack, 2)}, ns,
                       1);
    return profile;
}

TEST(folded_names_stay_one_frame)
{
    const char *cases[][2] = {
        {"<[u8; 32]>::eq", "f0;<[u8: 32]>::eq 1\n"},
        {"a\nb\033\377", "f0;a\\x0ab\\x1b\\xff 1\n"},
        {"step 1.5", "f0;step_1.5 1\n"},
        {"operator new", "f0;operator new 1\n"},
        {"", "f0;[unnamed] 1\n"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_PROFILE struct profile *profile = profile_of_one(cases[i][0], 1, 10000000);
        AUTO_BUFFER struct buffer text = {0};
        assert_true(folded_write(&text, profile));
        assert_string_equal(buffer_text(&text), cases[i][1]);
    }
}

TEST(folded_takes_years_of_time_and_any_depth)
{
    enum { DEPTH = 200000 };
    AUTO_PROFILE struct profile *profile = profile_of_one("leaf", DEPTH, UINT64_C(1) << 62);
    profile->rate_hz = 1000;
    AUTO_BUFFER struct buffer text = {0};
    assert_true(folded_write(&text, profile));
    assert_string_equal(buffer_text(&text) + DEPTH * strlen("f0;"), "leaf 4611686018427\n");
}

struct costs {
    uint64_t self;
    uint64_t of_calls_in;
    uint64_t calls_in;
};

/* By function id. The last is the made-up root. */
static void read_callgrind(char *text, struct costs costs[FUNCTIONS + 1])
{
    uint64_t function = 0, callee = 0;
    bool in_call = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (!strncmp(line, "fn=(", strlen("fn=("))) {
            function = number_at(line + strlen("fn=(")) - 1;
        } else if (!strncmp(line, "cfn=(", strlen("cfn=("))) {
            callee = number_at(line + strlen("cfn=(")) - 1;
        } else if (!strncmp(line, "calls=", strlen("calls="))) {
            assert_true(number_at(line + strlen("calls=")) > 0);
            costs[callee].calls_in += number_at(line + strlen("calls="));
            in_call = true;
        } else if (*line >= '0' && *line <= '9') {
            *(in_call ? &costs[callee].of_calls_in : &costs[function].self) +=
                number_at(strchr(line, ' '));
            in_call = false;
        }
        assert_true(function <= FUNCTIONS && callee < FUNCTIONS);
    }
}

TEST(callgrind_agrees_with_the_call_graph)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        AUTO_PROFILE struct profile *profile = small_profile(seed);
        AUTO_CALL_GRAPH struct call_graph graph = {0};
        AUTO_BUFFER struct buffer text = {0};
        assert_true(call_graph_build(&graph, profile) && callgrind_write(&text, profile));
        struct costs costs[FUNCTIONS + 1] = {0};
        read_callgrind(text.data, costs);
        for (uint32_t id = 0; id < FUNCTIONS; id++) {
            const struct call_row *row = &graph.rows.items[id];
            assert_int_equal(costs[id].self, row->self);
            assert_int_equal(costs[id].of_calls_in, row->total);
            /* Each caller that was seen and not counted adds one, from each of its lines. */
            assert_in_range(costs[id].calls_in - row->calls - row->recursive_calls, 0,
                            2 * FUNCTIONS + 2);
        }
    }
}

TEST(label_names_fit_prometheus)
{
    const char *cases[][2] = {
        {"route", "route"},   {"app.kubernetes.io/name", "app_kubernetes_io_name"},
        {"5xx", "label_5xx"}, {"__address__", "label___address__"},
        {"", "label_"},       {"service-name", "label_service_name"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_BUFFER struct buffer name = {0};
        label_name_add(&name, cases[i][0]);
        assert_string_equal(buffer_text(&name), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folded_counts_add_up_to_the_total),
        cmocka_unit_test(folded_names_stay_one_frame),
        cmocka_unit_test(folded_takes_years_of_time_and_any_depth),
        cmocka_unit_test(callgrind_agrees_with_the_call_graph),
        cmocka_unit_test(label_names_fit_prometheus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
