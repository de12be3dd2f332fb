/* Reading under a cap, and writing whole or not at all. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "tests/unit/support/unit.h"

static char folder[] = "/tmp/test-file-XXXXXX";
static struct error error;

static size_t remove_entries(void)
{
    glob_t found;
    size_t removed = 0;
    if (glob("{*,.[!.]*}", GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            removed += remove(found.gl_pathv[i]) == 0;
    globfree(&found);
    return removed;
}

static void expect_content(const char *path, const char *wanted)
{
    AUTO_BUFFER struct buffer content = {0};
    assert_true(file_read(&content, path, 100, &error));
    assert_string_equal(buffer_text(&content), wanted);
}

static void put(const char *path, const char *text)
{
    assert_true(file_check_writable(path, &error));
    assert_true(file_write(path, text, strlen(text), &error));
}

TEST(reading_stops_at_the_cap)
{
    AUTO_BUFFER struct buffer content = {0};
    put("five", "12345");
    assert_true(file_read(&content, "five", 5, &error));
    assert_false(file_read(&content, "five", 4, &error));
    assert_string_equal(error.code, ERROR_LIMIT);
    assert_false(file_read(&content, "/dev/zero", 1 << 20, &error));
    assert_string_equal(error.code, ERROR_LIMIT);
    assert_false(file_read(&content, "absent", 5, &error));
    assert_string_equal(error.code, ERROR_NOT_FOUND);
    assert_int_equal(remove_entries(), 1);
}

TEST(a_failed_write_leaves_the_old_file_and_nothing_else)
{
    put("kept", "old");
    struct rlimit usual, tiny;
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    tiny = (struct rlimit){4, usual.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tiny);
    bool written = file_write("kept", "too long", 8, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(written);
    assert_non_null(strstr(error.message, "kept"));
    expect_content("kept", "old");
    assert_int_equal(remove_entries(), 1);
}

TEST(links_and_permissions_are_kept)
{
    struct stat status;
    REQUIRE(symlink("real", "link") == 0);
    put("link", "first");
    REQUIRE(chmod("real", 0660) == 0);
    put("link", "second");
    expect_content("real", "second");
    assert_true(lstat("link", &status) == 0 && S_ISLNK(status.st_mode));
    assert_true(stat("real", &status) == 0 && (status.st_mode & 0777) == 0660);
    assert_int_equal(remove_entries(), 2);
}

TEST(fifos_and_descriptors_are_written_as_they_are)
{
    char text[32] = "";
    REQUIRE(mkfifo("fifo", 0600) == 0);
    AUTO_CLOSE int reader = open("fifo", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    put("fifo", "piped");
    assert_int_equal(read(reader, text, sizeof text), 5);

    put("log", "one,");
    AUTO_CLOSE int appender = open("log", O_WRONLY | O_APPEND | O_CLOEXEC);
    snprintf(text, sizeof text, "/dev/fd/%d", appender);
    put(text, "two");
    expect_content("log", "one,two");
    assert_int_equal(remove_entries(), 2);
}

TEST(impossible_paths_are_named)
{
    static const char *const paths[] = {"no/such/file", ".", "", "loop"};
    REQUIRE(symlink("loop", "loop") == 0);
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        assert_false(file_check_writable(paths[i], &error));
        assert_false(file_write(paths[i], "x", 1, &error));
        assert_non_null(strstr(error.message, paths[i]));
    }
    assert_int_equal(remove_entries(), 1);
}

static int enter_folder(__attribute__((unused)) void **state)
{
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int leave_folder(__attribute__((unused)) void **state)
{
    return rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_stops_at_the_cap),
        cmocka_unit_test(a_failed_write_leaves_the_old_file_and_nothing_else),
        cmocka_unit_test(links_and_permissions_are_kept),
        cmocka_unit_test(fifos_and_descriptors_are_written_as_they_are),
        cmocka_unit_test(impossible_paths_are_named),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
