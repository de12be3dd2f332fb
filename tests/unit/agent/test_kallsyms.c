/* The table of kernel symbols, from files in the formats of /proc/kallsyms and /proc/modules. */
#include <stdio.h>
#include <sys/mman.h>

#include "agent/sources/kernel/kallsyms.h"
#include "tests/unit/support/unit.h"

static const char *file_of(const char *text)
{
    static char path[64];
    int fd = memfd_create("text", MFD_CLOEXEC);
    assert_true(dprintf(fd, "%s", text) >= 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

TEST(addresses_get_the_names_of_the_kernel_and_its_modules)
{
    assert_true(kallsyms_load(file_of("0000000000000000 A fixed_percpu_data\n"
                                      "ffffffff81000000 T first\n"
                                      "ffffffff81000000 T _stext\n"
                                      "ffffffff81000100 T __pfx_vfs_read\n"
                                      "ffffffff81000110 T vfs_read\n"
                                      "ffffffff81000200 D some_data\n"
                                      "ffffffffc0002000 t xfs_late\t[xfs]\n"
                                      "ffffffffc0001000 T ext4_read\t[ext4]\n"
                                      "ffffffffc0001100 r ext4_table\t[ext4]\n"
                                      "ffffffffc0001080 t ext4_helper\t[ext4]\n"
                                      "ffffffffc0003000 t bpf_prog_6deef7357e7b4530\t[bpf]\n"),
                              NULL));
    assert_string_equal(kallsyms_find(0xffffffff81000000), "first");
    assert_string_equal(kallsyms_find(0xffffffff810000ff), "first");
    assert_string_equal(kallsyms_find(0xffffffff8100010f), "vfs_read");
    assert_string_equal(kallsyms_find(0xffffffff810001ff), "vfs_read");
    assert_string_equal(kallsyms_find(0xffffffffc0001001), "ext4_read");
    assert_string_equal(kallsyms_find(0xffffffffc0001081), "ext4_helper");
    assert_string_equal(kallsyms_find(0xffffffffc0002040), "xfs_late");
    assert_null(kallsyms_find(0xffffffff80ffffff));
    assert_null(kallsyms_find(0xffffffff81000200));
    assert_null(kallsyms_find(0xffffffffc0001100));
    assert_null(kallsyms_find(0xffffffffc0003001));
    kallsyms_free();
    assert_null(kallsyms_find(0xffffffff81000000));
}

TEST(hidden_addresses_leave_no_table)
{
    assert_true(kallsyms_load(file_of("ffffffff81000000 T shown\n"), NULL));
    assert_null(kallsyms_find(0xffffffff91000000));
    assert_false(kallsyms_load(file_of("0000000000000000 T _stext\n0000000000000000 t b\n"), NULL));
    assert_null(kallsyms_find(0xffffffff81000000));
    assert_false(kallsyms_load(file_of(""), NULL));
    assert_false(kallsyms_load("/nonexistent", NULL));
}

TEST(only_loading_a_module_changes_the_digest)
{
    uint64_t digest = kallsyms_digest_modules(file_of("xfs 4096 1 - Live 0xffffffffc0002000\n"));
    assert_true(digest ==
                kallsyms_digest_modules(file_of("xfs 4096 27 a, Live 0xffffffffc0002000\n")));
    assert_true(digest !=
                kallsyms_digest_modules(file_of("xfs 4096 1 - Live 0xffffffffc0009000\n")));
    assert_true(digest != kallsyms_digest_modules(file_of("")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_get_the_names_of_the_kernel_and_its_modules),
        cmocka_unit_test(hidden_addresses_leave_no_table),
        cmocka_unit_test(only_loading_a_module_changes_the_digest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
