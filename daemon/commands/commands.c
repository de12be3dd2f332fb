/* The table of control requests. */
#include "daemon/commands/commands.h"

static const struct command commands[] = {
    {"list", command_list, true},          {"status", command_status, true},
    {"flat", command_report, true},        {"graph", command_report, true},
    {"threads", command_report, true},     {"annotate", command_report, true},
    {"profile", command_report, true},     {"diff", command_diff, true},
    {"begin", command_begin, false},       {"pause", command_pause, false},
    {"resume", command_resume, false},     {"set", command_set, false},
    {"count", command_count, false},       {"detach", command_detach, false},
    {"reset", command_reset, false},       {"forget", command_forget, false},
    {"shutdown", command_shutdown, false},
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
    static const struct command unknown = {"", refuse_command, true};
    for (size_t i = 0; name && i < LENGTH_OF(commands); i++)
        if (!strcmp(commands[i].name, name))
            return &commands[i];
    return &unknown;
}
