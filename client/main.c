/* gprofctl: finds the command, runs it, and reports its failure. */
#include <stdio.h>

#include "client/base/output.h"
#include "client/commands.h"
#include "client/help.h"
#include "client/options/arguments.h"
#include "lib/base/cleanup.h"
#include "wire.h"

/* The link exports it. It keeps a preloaded agent from profiling gprofctl itself. */
const char WIRE_INERT_SYMBOL = 1;

static int report_failure(const struct command *command, const struct error *error)
{
    output_error(error);
    if (strcmp(error->code, ERROR_USAGE) != 0)
        return EXIT_FAILURE;
    fprintf(stderr, "Try 'gprofctl %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return EXIT_USAGE;
}

static int print_help(const struct command *command)
{
    struct error error;
    return help_print(command, &error) ? EXIT_SUCCESS : report_failure(NULL, &error);
}

static int invoke(const struct command *command, int argc, char **argv)
{
    struct error error;
    CLEANUP(invocation_free) struct invocation invocation = {.command = command};
    bool parsed = arguments_parse(&invocation, argc, argv, &error);
    if (option_given(&invocation, "help"))
        return print_help(command);
    int status = parsed && command->run(&invocation, &error) ? EXIT_SUCCESS
                                                             : report_failure(command, &error);
    return invocation.exit_status ? invocation.exit_status : status;
}

static int report_unknown(const char *name)
{
    AUTO_BUFFER struct buffer known = {0};
    for (const struct command *const *command = commands; *command; command++)
        buffer_printf(&known, "%s%s", known.size ? ", " : "", (*command)->name);
    struct error error;
    error_format(&error, ERROR_USAGE, "\"%s\" is not a command. The commands are %s", name,
                 buffer_text(&known));
    return report_failure(NULL, &error);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview_as_error();
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--version")) {
        printf("gprofctl %s\n", PACKAGE_VERSION);
        return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }

    bool wants_help =
        !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
    if (wants_help && argc == 2)
        return print_help(NULL);
    const char *name = argv[wants_help ? 2 : 1];
    const struct command *command = command_find(name);
    if (!command)
        return report_unknown(name);
    return wants_help ? print_help(command) : invoke(command, argc - 1, argv + 1);
}
