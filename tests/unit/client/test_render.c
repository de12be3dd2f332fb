/* Reports for people: they line up, fit their width, and keep names readable. */
#include "client/render/call_graph_text.h"
#include "client/render/fit_name.h"
#include "client/render/flat_profile.h"
#include "lib/analysis/answers.h"
#include "lib/base/text.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

#define TEMPLATE_NAME                                                                              \
    "bool shop::store::Cart<std::map<int, std::vector<long> > >::operator< <int>(int) const"

/* Each form is what the name becomes when the one before it is a column too wide. */
static void expect_forms(const char *const *forms)
{
    size_t width = 200;
    for (const char *const *form = forms; *form; form++) {
        AUTO_BUFFER struct buffer out = {0};
        width = fit_name(&out, forms[0], width) - 1;
        assert_string_equal(buffer_text(&out), *form);
    }
}

TEST(a_name_loses_the_least_telling_part_first)
{
    expect_forms((const char *[]){
        TEMPLATE_NAME,
        "bool shop::store::Cart<map<int, vector<long>>>::operator< <int>(int) const",
        "bool shop::store::Cart<map<int, vector<..>>>::operator< <int>(int) const",
        "bool shop::store::Cart<map<..>>::operator< <int>(int) const",
        "shop::store::Cart<map<int, vector<..>>>::operator< <int>",
        "shop::store::Cart<map<..>>::operator< <int>",
        "shop::store::Cart::operator<",
        "..::store::Cart::operator<",
        "..::Cart::operator<",
        NULL,
    });
    expect_forms((const char *[]){
        "(anonymous namespace)::Sum<std::plus<double> >::of[abi:cxx11](std::__cxx11::list<int>)",
        "Sum<plus<double>>::of(list<int>)",
        "Sum<plus<..>>::of(list<int>)",
        "Sum<plus<double>>::of",
        NULL,
    });
    expect_forms((const char *[]){
        "<alloc::vec::Vec<u8> as core::fmt::Write>::write_str",
        "<Vec<u8> as Write>::write_str",
        "<Vec as Write>::write_str",
        "..::write_str",
        NULL,
    });
}

static void expect_grid(size_t width, const char *wanted)
{
    static const struct grid_column columns[] = {{"self", "s", GRID_NUMBER, 0},
                                                 {NULL, "empty", GRID_NUMBER, 0},
                                                 {NULL, "extra", GRID_TEXT, 1},
                                                 {NULL, "name", GRID_ELASTIC, 0}};
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    for (int row = 0; row < 2; row++) {
        grid_add(&grid, "%d", row ? 12345 : 1);
        grid_skip(&grid, 1);
        grid_add(&grid, row ? "漢" : "\n");
        grid_add_function(&grid, "", row ? "a_rather_long_name" : "f");
    }
    AUTO_BUFFER struct buffer out = {0};
    grid_render(&out, &grid, width);
    assert_string_equal(buffer_text(&out), wanted);
}

TEST(columns_give_way_before_names_do)
{
    expect_grid(32,
                " self\n    s  extra  name\n    1  \\x0a   f\n12345  漢     a_rather_long_name\n");
    expect_grid(31, " self\n    s  name\n    1  f\n12345  a_rather_long_name\n");
    expect_grid(20, " self\n    s  name\n    1  f\n12345  a_ra...g_name\n");
}

static void lay_out_tree(struct page *page, const struct profile *profile, const char *options)
{
    json_auto_t *request = sketch_json(options);
    AUTO_TABLE struct outline outline = {0};
    struct error error;
    assert_true(outline_build(&outline, profile, request, &error));
    lay_out_call_tree(page, profile, &outline);
}

static void expect_tree(const char *options, const char *lines)
{
    AUTO_PROFILE struct profile *profile = sketch_new();
    sketch_samples(profile, NOBODY, "main;read;copy;fault", 10);
    sketch_samples(profile, NOBODY, "main;write;write;copy", 60);
    sketch_samples(profile, NOBODY, "main;write", 30);
    sketch_select(profile, options);
    AUTO_PAGE struct page page = {.width = 80, .limit = SIZE_MAX};
    lay_out_tree(&page, profile, options);
    const char *table = strstr(buffer_text(&page.text), "name\n");
    REQUIRE(table);
    assert_memory_equal(table + strlen("name\n"), lines, strlen(lines));
}

TEST(a_tree_starts_at_the_leaves_or_at_a_function)
{
    expect_tree("{'invert': true}", " 60.0     0.60     0.60  copy\n"
                                    " 60.0     0.60           `-*write\n"
                                    " 60.0     0.60             `-main\n"
                                    " 30.0     0.30     0.30  write\n");
    expect_tree("{'focus': 'copy'}", "100.0     0.70     0.60  copy\n"
                                     " 14.3     0.10     0.10  `-fault\n");
    expect_tree("{'function': 'copy', 'invert': true}", "100.0     0.70     0.60  copy\n"
                                                        " 85.7     0.60           |-*write\n"
                                                        " 85.7     0.60           | `-main\n"
                                                        " 14.3     0.10           `-read\n");
}

TEST(a_tree_folds_recursion_and_prunes)
{
    AUTO_PROFILE struct profile *profile = sketch_new();
    sketch_samples(profile, NOBODY, "main;small;leaf", 20);
    sketch_samples(profile, NOBODY, "main;dive;dive;dive;leaf", 50);
    sketch_samples(profile, NOBODY, "main;dive;leaf", 19);
    sketch_samples(profile, NOBODY, "main;dive;dive", 10);
    sketch_samples(profile, NOBODY, "main;tiny", 1);
    AUTO_PAGE struct page page = {.width = 80, .limit = SIZE_MAX};
    lay_out_tree(&page, profile, "{'min_percent': 2}");
    assert_non_null(strstr(buffer_text(&page.text), "100.0     1.00     0.00  main\n"
                                                    " 79.0     0.79     0.10  |-*dive\n"
                                                    " 69.0     0.69     0.69  | `-leaf\n"
                                                    " 20.0     0.20     0.00  `-small\n"
                                                    " 20.0     0.20     0.20    `-leaf\n\n"));
    assert_null(strstr(buffer_text(&page.text), "tiny"));
}

TEST(reports_fit_any_usual_width_and_hold_no_escapes)
{
    struct error error;
    for (size_t width = 60; width < 140; width++) {
        AUTO_PROFILE struct profile *profile = sketch_random(width);
        AUTO_BUFFER struct buffer deep = {0};
        for (int depth = 0; depth < 30; depth++)
            buffer_add(&deep, "main;" TEMPLATE_NAME ";");
        buffer_add(&deep, "leaf");
        sketch_samples(profile, NOBODY, buffer_text(&deep), 1000);
        sketch_calls(profile, NOBODY, "main", TEMPLATE_NAME, 5000000000);

        json_auto_t *graph = answer_graph(profile, NULL, &error);
        AUTO_PAGE struct page page = {.width = width, .limit = SIZE_MAX};
        lay_out_flat_profile(&page, graph);
        lay_out_call_graph(&page, graph);
        lay_out_tree(&page, profile, "{'min_percent': 0}");
        REQUIRE(page.text.data && !page.text.failed);
        assert_true(strstr(page.text.data, "\\x1b[2J") && !strchr(page.text.data, '\x1b'));
        for (char *rest = page.text.data; rest;)
            assert_in_range(text_width(strsep(&rest, "\n")), 0, width);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_loses_the_least_telling_part_first),
        cmocka_unit_test(columns_give_way_before_names_do),
        cmocka_unit_test(a_tree_starts_at_the_leaves_or_at_a_function),
        cmocka_unit_test(a_tree_folds_recursion_and_prunes),
        cmocka_unit_test(reports_fit_any_usual_width_and_hold_no_escapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
