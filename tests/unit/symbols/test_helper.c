/* The helper process. This program is its own helper, and misbehaves when the job says so. */
#include "tests/unit/symbols/self.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/modules/helper.h"
#include "daemon/modules/module_store.h"
#include "lib/base/file.h"
#include "lib/symbols/elf/read_symbols.h"
#include "lib/symbols/read_lines.h"

static bool is_refused(long result)
{
    return result < 0 && (errno == EPERM || errno == EMFILE);
}

/* Says "confined", or what it could still do. */
static const char *try_everything(void)
{
    struct error error;
    if (!helper_confine(10, &error))
        return "not confined";
    if (geteuid() == 0)
        return "root";
    if (!is_refused(open(SELF, O_RDONLY | O_CLOEXEC)))
        return "open";
    if (!is_refused(socket(AF_UNIX, SOCK_STREAM, 0)))
        return "socket";
    return getenv("PATH") ? "environment" : "confined";
}

static void misbehave(const char *job)
{
    static const char zeros[1 << 16];
    if (!strcmp(job, "crash"))
        raise(SIGKILL);
    if (!strcmp(job, "hang"))
        pause();
    if (!strcmp(job, "hide") && close(STDOUT_FILENO) == 0)
        pause();
    while (!strcmp(job, "flood") && file_write_all(STDOUT_FILENO, zeros, sizeof zeros))
        continue;
    if (!strcmp(job, "try")) {
        const char *result = try_everything();
        file_write_all(STDOUT_FILENO, result, strlen(result));
        _exit(!file_write_all(STDOUT_FILENO, &(char){HELPER_END_MESSAGE}, 1));
    }
}

static void check_failure(const char *job, int seconds, const char *words)
{
    struct error error;
    AUTO_BUFFER struct buffer answer = {0};
    assert_false(
        helper_call(job, &MODULE_FILES_NONE, &(struct buffer){0}, seconds, &answer, &error));
    if (!strstr(error.message, words))
        fail_msg("%s: \"%s\" lacks \"%s\"", job, error.message, words);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1); /* no child is left */
}

TEST(a_crash_a_hang_and_a_flood_are_errors)
{
    check_failure("crash", 60, "died");
    check_failure("hang", 1, "more than 1 s");
    check_failure("hide", 60, "died");
    check_failure("flood", 60, "larger than");
    check_failure(HELPER_JOB_SYMBOLS, 60, "not an ELF file");
}

TEST(it_keeps_no_privileges)
{
    struct error error;
    AUTO_BUFFER struct buffer answer = {0};
    assert_false(helper_call("try", &MODULE_FILES_NONE, &(struct buffer){0}, 60, &answer, &error));
    assert_string_equal(error.message, "confined");
}

TEST(it_gives_the_tables_that_this_process_reads)
{
    struct error error;
    AUTO_MODULE_FILES struct module_files files = MODULE_FILES_NONE;
    AUTO_SYMBOL_TABLE struct symbol_table ours = {0}, its = {0};
    assert_true(module_files_open(&files, SELF, &error));
    assert_true(symbol_table_read(&ours, &files, &error));
    assert_true(helper_read_symbols(&its, &files, &error));
    AUTO_BUFFER struct buffer one = {0}, other = {0};
    symbol_table_encode(&ours, &one);
    symbol_table_encode(&its, &other);

    AUTO_LINE_REQUEST struct line_request request = {0};
    ARRAY_EACH (symbol, &ours.symbols)
        assert_true(ARRAY_PUSH(&request.addresses, symbol->address + symbol->size / 2));
    AUTO_LINE_TABLE struct line_table our_lines = {0}, its_lines = {0};
    assert_true(line_table_read(&our_lines, &files, &request, &error));
    assert_true(helper_read_lines(&its_lines, &files, &request, &error));
    line_table_encode(&our_lines, &one);
    line_table_encode(&its_lines, &other);
    assert_int_equal(one.size, other.size);
    assert_memory_equal(one.data, other.data, one.size);
}

int main(int argc, char **argv)
{
    if (argc > 2)
        misbehave(argv[2]);
    module_helper_main(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_a_hang_and_a_flood_are_errors),
        cmocka_unit_test(it_keeps_no_privileges),
        cmocka_unit_test(it_gives_the_tables_that_this_process_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
