/* Fails each allocation in turn on the way from a saved file to every answer. The result must be
 * the right one or an error, and a sanitizer sees any leak. */
#include "lib/analysis/answers.h"
#include "lib/analysis/select/selection.h"
#include "lib/saved/saved.h"
#include "tests/unit/support/failing_allocator.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

static json_t *work(const struct buffer *file, const json_t *request, const char *name,
                    struct error *error)
{
    struct selection selection;
    AUTO_PROFILE struct profile *profile = saved_decode(file->data, file->size, "x", error);
    if (!profile || !selection_from_json(&selection, request, error) ||
        !selection_apply(&selection, profile, error))
        return NULL;
    const struct answer *answer = answer_find(name);
    return answer ? answer->build(profile, request, error)
                  : answer_diff(profile, profile, request, error);
}

TEST(every_allocation_may_fail)
{
    static const char *const names[] = {"flat", "graph", "threads", "profile", "diff"};
    struct error error;
    AUTO_PROFILE struct profile *profile = sketch_random(6);
    AUTO_BUFFER struct buffer file = {0};
    REQUIRE(saved_encode(&file, profile, &error));
    json_auto_t *request =
        sketch_json("{'thread': '*', 'labels': ['v=1', 'v=2'], 'ignore': ['main'],"
                    " 'names': 'short', 'inline': true, 'process': '*', 'hide_idle': true,"
                    " 'by': 'module', 'tree': true, 'invert': true}");

    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        json_auto_t *wanted = work(&file, request, names[i], &error);
        REQUIRE(wanted);
        long failures = 0;
        for (bool failed = true; failed; failures++) {
            allocator_fail_after(failures);
            json_auto_t *got = work(&file, request, names[i], &error);
            failed = allocator_has_failed();
            if (got ? !json_equal(got, wanted) : strcmp(error.code, ERROR_NO_MEMORY) != 0)
                fail_msg("%s went wrong when allocation %ld failed", names[i], failures);
        }
        assert_true(failures > 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
