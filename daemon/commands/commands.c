/* The table of control requests. */
#include "daemon/commands/commands.h"

static const struct command commands[] = {
    {"list", command_list, ONLY_READS | ABOUT_RUNS},
    {"status", command_status, ONLY_READS},
    {"flat", command_report, ONLY_READS | ABOUT_RUNS},
    {"graph", command_report, ONLY_READS | ABOUT_RUNS},
    {"threads", command_report, ONLY_READS | ABOUT_RUNS},
    {"timeline", command_report, ONLY_READS | ABOUT_RUNS},
    {"annotate", command_report, ONLY_READS | ABOUT_RUNS},
    {"latency", command_report, ONLY_READS | ABOUT_RUNS},
    {"profile", command_report, ONLY_READS | ABOUT_RUNS},
    {"symbols", command_report, ONLY_READS | ABOUT_RUNS},
    {"add_symbols", command_add_symbols, 0},
    {"diff", command_diff, ONLY_READS | ABOUT_RUNS},
    {"begin", command_begin, 0},
    {"pause", command_pause, ABOUT_RUNS},
    {"resume", command_resume, ABOUT_RUNS},
    {"set", command_set, ABOUT_RUNS},
    {"count", command_count, ABOUT_RUNS},
    {"time", command_time, ABOUT_RUNS},
    {"detach", command_detach, ABOUT_RUNS},
    {"reset", command_reset, ABOUT_RUNS},
    {"forget", command_forget, ABOUT_RUNS},
    {"shutdown", command_shutdown, 0},
};

static bool refuse_command(struct request *request, struct error *error)
{
    const char *name = json_string_value(json_object_get(request->message, "command"));
    if (!name)
        return error_set(
            error, ERROR_USAGE,
            "a request is an object that names a command, like {\"command\": \"list\"}");
    AUTO_BUFFER struct buffer known = {0};
    for (size_t i = 0; i < LENGTH_OF(commands); i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", commands[i].name);
    return error_set(error, ERROR_USAGE, "there is no command '%.100s'. This daemon knows: %s",
                     name, buffer_text(&known));
}

const struct command *command_find(const char *name)
{
    static const struct command unknown = {"", refuse_command, ONLY_READS};
    for (size_t i = 0; name && i < LENGTH_OF(commands); i++)
        if (!strcmp(commands[i].name, name))
            return &commands[i];
    return &unknown;
}
