/* Fails each allocation of each writer in turn. It must say so, or write the same bytes. */
#include "lib/flame/flame.h"
#include "lib/formats/callgrind.h"
#include "lib/formats/folded.h"
#include "lib/formats/pprof.h"
#include "tests/unit/formats/random_profile.h"
#include "tests/unit/support/failing_allocator.h"
#include "tests/unit/support/unit.h"

static void fail_each_allocation(bool (*write)(struct buffer *, const struct profile *))
{
    AUTO_PROFILE struct profile *profile = random_profile((struct profile_shape){1, 10, 60, 6});
    AUTO_BUFFER struct buffer wanted = {0};
    REQUIRE(write(&wanted, profile));
    long refusals = 0;
    bool failed = true;
    for (long successes = 0; failed; successes++) {
        AUTO_BUFFER struct buffer got = {0};
        allocator_fail_after(successes);
        bool written = write(&got, profile);
        failed = allocator_has_failed();
        refusals += !written;
        if (written) {
            assert_int_equal(got.size, wanted.size);
            assert_memory_equal(got.data, wanted.data, wanted.size);
        }
    }
    assert_true(refusals > 10);
}

static bool write_flame(struct buffer *out, const struct profile *profile)
{
    return flame_write(out, profile, NULL);
}

TEST(every_allocation_may_fail)
{
    fail_each_allocation(folded_write);
    fail_each_allocation(callgrind_write);
    fail_each_allocation(pprof_write);
    fail_each_allocation(pprof_write_scrape);
    fail_each_allocation(write_flame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
