/* The helper process: confines itself, parses one module, and writes the table. */
#include <sys/stat.h>

#include "daemon/modules/helper.h"
#include "daemon/modules/module_store.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/symbols/elf/read_symbols.h"
#include "lib/symbols/read_lines.h"

enum argument { ARGUMENT_OPTION = 1, ARGUMENT_JOB, ARGUMENT_ROLES, ARGUMENT_SECONDS, ARGUMENTS };

static bool answer_symbols(const struct module_files *files, struct buffer *answer,
                           struct error *error)
{
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    if (!symbol_table_read(&table, files, error))
        return false;
    symbol_table_encode(&table, answer);
    return true;
}

static bool read_request(struct line_request *request, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    off_t size = lseek(STDIN_FILENO, 0, SEEK_END);
    char *space = size > 0 ? buffer_extend(&bytes, (size_t)size) : NULL;
    if (!space || pread(STDIN_FILENO, space, bytes.size, 0) != size)
        return error_set(error, ERROR_FAILED, "the request for its lines could not be read");
    return line_request_decode(request, &bytes, error);
}

static bool answer_lines(const struct module_files *files, struct buffer *answer,
                         struct error *error)
{
    AUTO_LINE_REQUEST struct line_request request = {0};
    AUTO_LINE_TABLE struct line_table table = {0};
    if (!read_request(&request, error) || !line_table_read(&table, files, &request, error))
        return false;
    line_table_encode(&table, answer);
    return true;
}

static bool do_job(char **argv, struct buffer *answer, struct error *error)
{
    struct module_files files = MODULE_FILES_NONE;
    const char *roles = argv[ARGUMENT_ROLES];
    for (int role = 0; role < MODULE_ROLE_COUNT; role++) {
        if (role < (int)strlen(roles) && roles[role] == '1')
            files.fds[role] = HELPER_FIRST_FILE + role;
        else
            close(HELPER_FIRST_FILE + role);
    }
    if (!helper_confine((int)strtol(argv[ARGUMENT_SECONDS], NULL, 10), error))
        return false;
    bool lines = !strcmp(argv[ARGUMENT_JOB], HELPER_JOB_LINES);
    if (!(lines ? answer_lines : answer_symbols)(&files, answer, error))
        return false;
    return answer->failed ? error_no_memory(error) : true;
}

int module_helper_main(int argc, char **argv)
{
    if (argc != ARGUMENTS || strcmp(argv[ARGUMENT_OPTION], HELPER_OPTION) != 0)
        return -1;
    AUTO_BUFFER struct buffer answer = {0};
    struct error error;
    bool done = do_job(argv, &answer, &error);
    char end = done ? HELPER_END_TABLE : HELPER_END_MESSAGE;
    bool written = (done ? file_write_all(STDOUT_FILENO, answer.data, answer.size)
                         : file_write_all(STDOUT_FILENO, error.message, strlen(error.message))) &&
                   file_write_all(STDOUT_FILENO, &end, 1);
    /* What runs at exit, such as a sanitizer's checks, may need calls that are now forbidden. */
    _exit(written ? EXIT_SUCCESS : EXIT_FAILURE);
}
