/* gprofd's command line, and its config file however an editor saved it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/main/options.h"
#include "lib/base/array.h"
#include "lib/base/cleanup.h"
#include "lib/base/scan.h"

#define AUTO_SETTINGS CLEANUP(settings_free)
#define LOAD(settings, error, ...)                                                                 \
    load(settings, error, (const char *[]){"gprofd", __VA_ARGS__, NULL})

static const int64_t day = 86400 * BILLION;

static bool load(struct settings *settings, struct error *error, const char **argv)
{
    int argc = 0;
    while (argv[argc])
        argc++;
    return settings_load(settings, argc, (char **)argv, error);
}

static bool apply(struct settings *settings, const char *text, struct error *error)
{
    return settings_apply_config(settings, "/etc/a.conf", text, strlen(text), error);
}

static int use_a_known_environment(void **state)
{
    (void)state;
    return clearenv() || setenv("HOME", "/nonexistent", 1) || setenv("GPROFD_SOCKET_DIR", "/s", 1);
}

static void assert_default_state_dir(const char *expected)
{
    AUTO_SETTINGS struct settings settings = {0};
    struct error error;
    assert_true(LOAD(&settings, &error, "--check"));
    assert_string_equal(settings.state_dir, expected);
    assert_string_equal(settings.socket_dir, "/s");
    assert_int_equal(settings.retention_ns, 7 * day);
    assert_int_equal(settings.max_disk, BILLION);
}

static void each_variable_overrides_the_one_before(void **state)
{
    (void)state;
    setenv("XDG_STATE_HOME", "relative", 1);
    assert_default_state_dir("/nonexistent/.local/state/gprofd");
    setenv("XDG_STATE_HOME", "/xdg", 1);
    assert_default_state_dir("/xdg/gprofd");
    setenv("STATE_DIRECTORY", "/first:/second", 1);
    assert_default_state_dir("/first");
    setenv("GPROFD_STATE_DIR", "/own", 1);
    assert_default_state_dir("/own");
}

static void options_take_values_either_way(void **state)
{
    (void)state;
    AUTO_SETTINGS struct settings settings = {0};
    struct error error;
    assert_true(LOAD(&settings, &error, "--socket-dir=/a=b", "--state-dir", "here", "--read-group",
                     "root", "--exit-when-idle", "1h", "--http", "[::1]:80"));
    assert_string_equal(settings.sockets.path, "/a=b");
    assert_string_equal(settings.state_dir, "here");
    assert_string_equal(settings.read_group, "root");
    assert_int_equal(settings.exit_when_idle_ns, 3600 * BILLION);
    assert_string_equal(settings.http, "[::1]:80");
    assert_false(settings.system);
}

static void bad_options_are_named(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"--retension", "2d", "unknown option '--retension'"},
        {"start", "--check", "unknown argument 'start'"},
        {"--", "--check", "unknown option '--'"},
        {"--state-dir", "--check", "--state-dir needs a value: DIR"},
        {"--check", "--retention", "--retention needs a value"},
        {"--retention", "0s", "--retention: '0s'"},
        {"--max-disk", "500", "'500' is 500 B"},
        {"--http", "6060", "'6060' is not a numeric ADDRESS:PORT"},
        {"--http", "host1.example:6060", "'host1.example:6060'"},
        {"--http", "localhost:65536", "'localhost:65536'"},
        {"--read-group", "no such group", "'no such group'"},
        {"--system=maybe", "--check", "'maybe' is neither yes nor no"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_SETTINGS struct settings settings = {0};
        struct error error;
        assert_false(LOAD(&settings, &error, cases[i][0], cases[i][1]));
        assert_string_equal(error.code, ERROR_USAGE);
        if (!strstr(error.message, cases[i][2]))
            fail_msg("%s", error.message);
    }
}

static void a_config_file_reads_the_same_in_every_form(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "max-disk = 2 GB\nsystem = yes\n",
        "\ufeffmax-disk=2 GB\r\nsystem=true",
        "# a = b\r\r\t MAX_DISK\t=\t2 GB \r; c\rSystem # on\r",
        "Max-Disk = \"2 GB\" # \"why\"\n\ufeffsystem = 'ON';",
        "--max-disk = \u201c2 GB\u201d\n--system",
        "max-disk = 1G\nmax-disk\u00a0=\u00a02 GB ; later wins\nsystem = 1\u00a0\n",
    };
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        AUTO_SETTINGS struct settings settings = {0};
        struct error error;
        if (!apply(&settings, texts[i], &error))
            fail_msg("%s", error.message);
        assert_int_equal(settings.max_disk, 2 * BILLION);
        assert_true(settings.system);
    }
}

static void utf16_is_read_and_other_binary_is_refused(void **state)
{
    (void)state;
    AUTO_SETTINGS struct settings settings = {0};
    struct error error;
    static const uint16_t wide[] = u"\ufeffretention = 2d\r\n";
    assert_true(settings_apply_config(&settings, "a", (const char *)wide, sizeof wide - 2, &error));
    assert_int_equal(settings.retention_ns, 2 * day);
    assert_false(settings_apply_config(&settings, "a", (const char *)wide, 5, &error));
    assert_false(settings_apply_config(&settings, "a", "\nsystem\0 = no", 13, &error));
    assert_non_null(strstr(error.message, "line 2"));
}

static void paths_keep_their_characters_and_start_from_the_file(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"state-dir = /My Files/a#1;b=c  # note", "/My Files/a#1;b=c"},
        {"state-dir = ' /x # y '", "/etc/ /x # y "},
        {"state-dir = history", "/etc/history"},
        {"state-dir = ~/it's", "/nonexistent/it's"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_SETTINGS struct settings settings = {0};
        struct error error;
        assert_true(apply(&settings, cases[i][0], &error));
        assert_string_equal(settings.state_dir, cases[i][1]);
    }
}

static void a_bad_line_is_refused_with_its_number(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\r\n\r\nretension = 2d", "line 3: unknown key 'retension'; the keys are socket-dir"},
        {"\r\rmax-disk = lots", "line 3: max-disk: 'lots' is not a size"},
        {"# a\nretention = # none", "line 2: retention needs a value"},
        {"retention", "line 1: retention needs a value"},
        {"retention: 2d", "line 1: expected a line like"},
        {"= 2d", "line 1: expected a line like"},
        {"retention = \"2d", "line 1: the value \"2d must end at a closing \""},
        {"retention = \"2d\" 4h", "line 1: the value"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_SETTINGS struct settings settings = {0};
        struct error error;
        assert_false(apply(&settings, cases[i][0], &error));
        if (!strstr(error.message, "/etc/a.conf") || !strstr(error.message, cases[i][1]))
            fail_msg("%s", error.message);
    }
}

#define TEST(name) cmocka_unit_test_setup(name, use_a_known_environment)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_variable_overrides_the_one_before),
        TEST(options_take_values_either_way),
        TEST(bad_options_are_named),
        TEST(a_config_file_reads_the_same_in_every_form),
        TEST(utf16_is_read_and_other_binary_is_refused),
        TEST(paths_keep_their_characters_and_start_from_the_file),
        TEST(a_bad_line_is_refused_with_its_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
