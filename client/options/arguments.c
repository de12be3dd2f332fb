/* Turns a command line into an invocation. */
#include "client/options/arguments.h"

#include <ctype.h>
#include <getopt.h>

#include "client/options/selection_options.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"

enum { FIRST_LONG_CODE = 256, MAX_PERCENT = 1000000000 };

static const struct command_option json_option = {"json", 0, NULL, "print JSON, for scripts"};
static const struct command_option output_option = {"output", 'o', "FILE",
                                                    "write to FILE, or to standard output for -"};
static const struct command_option help_option = {"help", 'h', NULL, "print this help"};

bool option_is(const struct command_option *option, const char *name)
{
    return option->name && name && !strcmp(option->name, name);
}

static bool add_option(struct option_list *list, const struct command_option *option)
{
    ARRAY_EACH (known, &list->all)
        if (option_is(*known, option->name))
            return true;
    return ARRAY_PUSH(&list->all, option);
}

static bool add_options(struct option_list *list, const struct command_option *options)
{
    for (; options && (options->name || options->letter); options++)
        if (!add_option(list, options))
            return false;
    return true;
}

bool options_of(const struct command *command, struct option_list *list)
{
    if (!add_options(list, command->options) ||
        (command->flags & TAKES_OUTPUT && !add_option(list, &output_option)) ||
        (command->flags & TAKES_JSON && !add_option(list, &json_option)) ||
        !add_option(list, &help_option))
        return false;
    list->own_count = list->all.count;
    return !(command->flags & TAKES_SELECTION) || add_options(list, selection_options);
}

/* The options as getopt_long wants them. */
struct parser {
    struct option_list options;
    ARRAY(struct option) long_options;
    struct buffer letters;
};

static void parser_free(struct parser *parser)
{
    ARRAY_FREE(&parser->options.all);
    ARRAY_FREE(&parser->long_options);
    buffer_free(&parser->letters);
}

static bool parser_init(struct parser *parser, const struct command *command)
{
    static const char *const colons[] = {
        [no_argument] = "", [required_argument] = ":", [optional_argument] = "::"};
    if (!options_of(command, &parser->options))
        return false;
    buffer_add(&parser->letters, command->flags & TAKES_PROGRAM ? "+:" : ":");
    for (size_t i = 0; i < parser->options.all.count; i++) {
        const struct command_option *option = parser->options.all.items[i];
        int kind = !option->value            ? no_argument
                   : option->value[0] == '[' ? optional_argument
                                             : required_argument;
        if (option->letter)
            buffer_printf(&parser->letters, "%c%s", option->letter, colons[kind]);
        struct option described = {option->name, kind, NULL, FIRST_LONG_CODE + (int)i};
        if (option->name && !ARRAY_PUSH(&parser->long_options, described))
            return false;
    }
    return !parser->letters.failed && ARRAY_PUSH(&parser->long_options, (struct option){0});
}

static const struct command_option *option_with_code(const struct parser *parser, int code)
{
    if (code >= FIRST_LONG_CODE)
        return parser->options.all.items[code - FIRST_LONG_CODE];
    ARRAY_EACH (option, &parser->options.all)
        if (code && code == (*option)->letter)
            return *option;
    return NULL;
}

static bool refuse_option(const struct parser *parser, const struct command *command,
                          const char *word, struct error *error)
{
    const struct command_option *option = option_with_code(parser, optopt);
    if (option && option->value)
        return error_set(error, ERROR_USAGE, "%s needs a value: %s", word, option->value);
    if (option)
        return error_set(error, ERROR_USAGE, "%s: --%s takes no value", word, option->name);
    if (optopt)
        return error_set(error, ERROR_USAGE, "%s has no option -%c", command->name, optopt);
    return error_set(error, ERROR_USAGE, "%s has no option %s", command->name, word);
}

/* A value from a list of choices is taken in any letter case, and put in lower case. */
static bool check_choice(const struct command_option *option, char *value, struct error *error)
{
    if (!value || !option->name || !islower((unsigned char)option->value[0]) ||
        !strchr(option->value, '|'))
        return true;
    size_t length = strlen(value);
    for (const char *choice = option->value; *choice;) {
        size_t choice_length = strcspn(choice, "|");
        if (choice_length == length && !strncasecmp(choice, value, length)) {
            memcpy(value, choice, length);
            return true;
        }
        choice += choice_length + (choice[choice_length] == '|');
    }
    return error_set(error, ERROR_USAGE, "--%s takes %s, not \"%s\"", option->name, option->value,
                     value);
}

static bool read_options(struct invocation *invocation, int argc, char **argv, struct error *error)
{
    CLEANUP(parser_free) struct parser parser = {0};
    if (!parser_init(&parser, invocation->command))
        return error_no_memory(error);
    optind = 0; /* starts afresh */
    for (;;) {
        int code = getopt_long(argc, argv, parser.letters.data, parser.long_options.items, NULL);
        if (code < 0)
            return true;
        const struct command_option *option = option_with_code(&parser, code);
        if (!option)
            return refuse_option(&parser, invocation->command, argv[optind - 1], error);
        char *value = option->value ? optarg : NULL;
        if (!check_choice(option, value, error))
            return false;
        if (!ARRAY_PUSH(&invocation->options, (struct given_option){option, value}))
            return error_no_memory(error);
    }
}

static bool read_operands(struct invocation *invocation, char **operands, size_t count,
                          struct error *error)
{
    const struct command *command = invocation->command;
    if (command->flags & TAKES_TARGET && count) {
        invocation->target = *operands++;
        count--;
    }
    invocation->operands = operands;
    invocation->operand_count = count;
    if (count > command->max_operands)
        return error_set(error, ERROR_USAGE, "\"%s\" is one argument too many for: gprofctl %s %s",
                         operands[command->max_operands], command->name, command->usage);
    if (count < command->min_operands)
        return error_set(error, ERROR_USAGE, "an argument is missing from: gprofctl %s %s",
                         command->name, command->usage);
    return true;
}

bool arguments_parse(struct invocation *invocation, int argc, char **argv, struct error *error)
{
    invocation->request = json_object();
    if (!invocation->request)
        return error_no_memory(error);
    if (!read_options(invocation, argc, argv, error) ||
        !read_operands(invocation, argv + optind, (size_t)(argc - optind), error))
        return false;

    unsigned flags = invocation->command->flags;
    invocation->json = option_given(invocation, "json");
    invocation->output = flags & TAKES_OUTPUT ? option_value(invocation, "output") : NULL;
    return (!(flags & TAKES_SELECTION) || selection_options_read(invocation, error)) &&
           (!invocation->output || file_check_writable(invocation->output, error));
}

void invocation_free(struct invocation *invocation)
{
    json_decref(invocation->request);
    ARRAY_FREE(&invocation->options);
}

bool option_given(const struct invocation *invocation, const char *name)
{
    ARRAY_EACH (given, &invocation->options)
        if (option_is(given->option, name))
            return true;
    return false;
}

const char *option_value(const struct invocation *invocation, const char *name)
{
    const char *value = NULL;
    ARRAY_EACH (given, &invocation->options)
        if (option_is(given->option, name))
            value = given->value;
    return value;
}

bool option_integer(const struct invocation *invocation, const char *name, long long min,
                    long long max, long long *number, struct error *error)
{
    const char *text = option_value(invocation, name);
    if (!text)
        return true;
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < min || value > max)
        return error_set(error, ERROR_USAGE,
                         "--%s takes a whole number from %lld to %lld, not \"%s\"", name, min, max,
                         text);
    *number = value;
    return true;
}

bool option_percent(const struct invocation *invocation, const char *name, double *percent,
                    struct error *error)
{
    const char *text = option_value(invocation, name);
    if (!text)
        return true;
    char *end;
    double value = strtod(text, &end);
    if (end == text || end[*end == '%'] || !(value >= 0 && value <= MAX_PERCENT))
        return error_set(error, ERROR_USAGE, "--%s takes a percentage such as 5 or 0.5, not \"%s\"",
                         name, text);
    *percent = value;
    return true;
}

bool request_set(struct invocation *invocation, const char *key, json_t *value, struct error *error)
{
    return json_object_set_new(invocation->request, key, value) == 0 || error_no_memory(error);
}
