/* Lays out the overview and each command's help. Shell completion reads both. */
#include "client/help.h"

#include <stdio.h>

#include "client/base/output.h"
#include "client/commands.h"
#include "client/options/arguments.h"
#include "lib/base/text.h"

enum { HELP_WIDTH = 80, OPTION_INDENT = 26 };

static const char target_help[] =
    "TARGET is a name (its live runs, else its latest), NAME~1 (the run before that), a pid, @ID "
    "from `gprofctl list`, or, for a report, a file from `gprofctl save`. With none, it is the "
    "only live run, else the latest.";

static void add_overview(struct buffer *out)
{
    buffer_add(out, "Usage: gprofctl COMMAND [ARGUMENT...]\n\n"
                    "Profiles programs while they run, and asks gprofd what they did.\n\n"
                    "  gprofctl run -- ./service &\n"
                    "  gprofctl flat --last 30s\n\nCommands:\n");
    for (const struct command *const *command = commands; *command; command++)
        buffer_printf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
    buffer_add(out, "\nEvery command has --help. `gprofctl --version` prints the version.\n");
}

static void add_option(struct buffer *out, const struct command_option *option)
{
    size_t start = out->size;
    buffer_add(out, "  ");
    if (option->letter)
        buffer_printf(out, "-%c%s", option->letter, option->name ? ", " : "");
    if (option->name)
        buffer_printf(out, "--%s", option->name);
    if (option->value && option->value[0] == '[')
        buffer_printf(out, "[%s%s", option->name ? "=" : "", option->value + 1);
    else if (option->value)
        buffer_printf(out, " %s", option->value);

    size_t used = out->size - start;
    if (used + 2 > OPTION_INDENT) {
        buffer_add(out, "\n");
        used = 0;
    }
    buffer_repeat(out, ' ', OPTION_INDENT - used);
    text_add_wrapped(out, option->help, OPTION_INDENT, HELP_WIDTH);
}

static void add_paragraph(struct buffer *out, const char *text)
{
    buffer_add(out, "\n");
    text_add_wrapped(out, text, 0, HELP_WIDTH);
}

/* Goes on from the command's name, and breaks lines only outside brackets. */
static void add_usage(struct buffer *out, const char *usage)
{
    size_t indent = out->size, column = indent;
    for (size_t length; *usage; usage += length + (usage[length] == ' ')) {
        length = 0;
        for (int depth = 0; usage[length] && (depth || usage[length] != ' '); length++)
            depth += (usage[length] == '[') - (usage[length] == ']');
        if (column + 1 + length > HELP_WIDTH) {
            buffer_add(out, "\n");
            buffer_repeat(out, ' ', column = indent);
        }
        buffer_printf(out, " %.*s", (int)length, usage);
        column += 1 + length;
    }
    buffer_add(out, "\n");
}

static void add_command(struct buffer *out, const struct command *command)
{
    buffer_printf(out, "Usage: gprofctl %s", command->name);
    add_usage(out, command->usage);
    add_paragraph(out, command->description ? command->description : command->summary);
    if (command->flags & TAKES_SELECTION || strstr(command->usage, "TARGET"))
        add_paragraph(out, target_help);

    AUTO_ARRAY struct option_list options = {0};
    out->failed |= !options_of(command, &options);
    buffer_add(out, "\nOptions:\n");
    for (size_t i = 0; i < options.all.count; i++) {
        if (i == options.own_count)
            buffer_add(out, "\nSELECTION:\n");
        if (options.all.items[i]->help)
            add_option(out, options.all.items[i]);
    }
}

bool help_print(const struct command *command, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    if (command)
        add_command(&text, command);
    else
        add_overview(&text);
    return output_text(&text, error);
}

void help_print_overview_as_error(void)
{
    AUTO_BUFFER struct buffer text = {0};
    add_overview(&text);
    fputs(buffer_text(&text), stderr);
}
