/* Reads gprof's options, and refuses by name the ones that we lack. */
#include "client/commands/report/gprof_options.h"

#include <limits.h>

enum { WIDEST = 10000 };

const struct command_option gprof_option_table[] = {
    {"brief", 'b', NULL, "leave out the explanations"},
    {"flat-profile", 'p', "[SYMSPEC]", "print the flat profile, of these functions only"},
    {"no-flat-profile", 'P', "[SYMSPEC]", "leave it out, or print it without these functions"},
    {"graph", 'q', "[SYMSPEC]", "print the call graph, of these functions and their callees"},
    {"no-graph", 'Q', "[SYMSPEC]", "leave it out, or print it without these functions"},
    {"annotated-source", 'A', "[SYMSPEC]", "print the source with call counts"},
    {"no-annotated-source", 'J', "[SYMSPEC]", "leave it out, or print it without these functions"},
    {"exec-counts", 'C', "[SYMSPEC]", "list how often each function was called"},
    {"no-exec-counts", 'Z', "[SYMSPEC]", "leave it out, or print it without these functions"},
    {NULL, 'e', "FUNCTION", "leave this function's entry out of the call graph"},
    {NULL, 'E', "FUNCTION", "the same, and leave out its time"},
    {NULL, 'f', "FUNCTION", "limit the call graph to this function and its callees"},
    {NULL, 'F', "FUNCTION", "the same, and count only their time"},
    {"time", 'n', "SYMSPEC", "in the call graph, count only time under these functions"},
    {"no-time", 'N', "SYMSPEC", "in the call graph, leave out time under these functions"},
    {"display-unused-functions", 'z', NULL, "also list functions with no time and no calls"},
    {"no-static", 'a', NULL, "leave out static functions"},
    {"line", 'l', NULL, "report by source line"},
    {"sum", 's', NULL, "write the sum of the gmon.out files to gmon.sum"},
    {"file-info", 'i', NULL, "say what each gmon.out holds"},
    {"directory-path", 'I', "DIRS", "look for sources in these folders, separated by colons"},
    {"min-count", 'm', "N", "in annotated source, mark counts below N with #####"},
    {"table-length", 't', "N", "list this many top lines under each source file"},
    {"width", 'w', "N", "the width of the index by name"},
    {"print-path", 'L', NULL, "print source files with their folders"},
    {"inline-file-names", 0, NULL, "print each function's file and line"},
    {"external-symbol-table", 'S', "FILE", "take symbols from a list like nm's"},
    {"no-demangle", 0, NULL, "print C++ and Rust names as the linker knows them"},
    {"demangle", 0, "[auto|gnu-v3|rust]", "print them as in the source, which is the default"},
    {NULL, 'B', NULL, NULL},
    {"ignore-non-functions", 'D', NULL, NULL},

    /* These are known only to be refused. */
    {"static-call-graph", 'c', NULL, NULL},
    {"debug", 'd', "[N]", NULL},
    {NULL, 'k', "FROM/TO", NULL},
    {"file-format", 'O', "NAME", NULL},
    {"function-ordering", 'r', NULL, NULL},
    {"file-ordering", 'R', "[FILE]", NULL},
    {"traditional", 'T', NULL, NULL},
    {"version", 'v', NULL, NULL},
    {"all-lines", 'x', NULL, NULL},
    {"separate-files", 'y', NULL, NULL},
    {0},
};

/* What a letter does with its symspec. -E and -F do two things. */
static const struct selector {
    char letter;
    enum report_part part;
    bool excludes;
    bool chooses_output;
} selectors[] = {
    {'p', PART_FLAT, false, true},   {'P', PART_FLAT, true, true},
    {'q', PART_GRAPH, false, true},  {'Q', PART_GRAPH, true, true},
    {'C', PART_COUNTS, false, true}, {'Z', PART_COUNTS, true, true},
    {'A', PART_SOURCE, false, true}, {'J', PART_SOURCE, true, true},
    {'f', PART_GRAPH, false, false}, {'e', PART_GRAPH, true, false},
    {'F', PART_GRAPH, false, false}, {'E', PART_GRAPH, true, false},
    {'F', PART_TIME, false, false},  {'E', PART_TIME, true, false},
    {'n', PART_TIME, false, false},  {'N', PART_TIME, true, false},
    {'B', PART_GRAPH, false, true},
};

static bool apply_selectors(struct gprof_options *options, const struct given_option *given)
{
    for (const struct selector *it = selectors; it < selectors + LENGTH_OF(selectors); it++) {
        if (it->letter != given->option->letter)
            continue;
        if (it->chooses_output) {
            options->report.prints[it->part] = given->value || !it->excludes;
            options->withheld[it->part] = true;
        }
        struct symspec symspec = {given->value, it->part, it->excludes};
        if (given->value && !ARRAY_PUSH(&options->report.symspecs, symspec))
            return false;
    }
    return true;
}

static bool refuse(const struct command_option *option, struct error *error)
{
    return error_set(error, ERROR_USAGE,
                     "gprof's option -%c%s%s is not supported. For that, run stock gprof on a file "
                     "from `gprofctl snapshot`",
                     option->letter, option->name ? " or --" : "",
                     option->name ? option->name : "");
}

static bool apply(struct gprof_options *options, const struct given_option *given,
                  struct error *error)
{
    const struct command_option *option = given->option;
    if (option->letter && strchr("cdkOrRTvxy", option->letter))
        return refuse(option, error);
    if (option_is(option, "demangle") || option_is(option, "no-demangle"))
        options->report.mangled = option_is(option, "no-demangle");
    if (option->letter == 'I' && !ARRAY_PUSH(&options->report.source_paths, given->value))
        return error_no_memory(error);
    return apply_selectors(options, given) || error_no_memory(error);
}

static bool read_number(const struct invocation *invocation, const char *name, long long min,
                        long long max, uint64_t *number, struct error *error)
{
    long long value = (long long)*number;
    bool valid = option_integer(invocation, name, min, max, &value, error);
    *number = (uint64_t)value;
    return valid;
}

bool gprof_options_read(struct gprof_options *options, const struct invocation *invocation,
                        struct error *error)
{
    struct report_options *report = &options->report;
    *report = REPORT_DEFAULTS;
    ARRAY_EACH (given, &invocation->options)
        if (!apply(options, given, error))
            return false;
    const char *search_path = getenv("GPROF_PATH");
    if (search_path && !ARRAY_PUSH(&report->source_paths, search_path))
        return error_no_memory(error);

    report->brief = option_given(invocation, "brief");
    report->unused = option_given(invocation, "display-unused-functions");
    report->no_static = option_given(invocation, "no-static");
    report->by_line = option_given(invocation, "line");
    report->full_paths = option_given(invocation, "print-path");
    report->file_names = option_given(invocation, "inline-file-names");
    options->sum = option_given(invocation, "sum");
    options->file_info = option_given(invocation, "file-info");
    options->symbol_list = option_value(invocation, "external-symbol-table");
    options->chose_output = options->sum || options->file_info;
    for (size_t part = 0; part < LENGTH_OF(report->prints); part++)
        options->chose_output |= report->prints[part];

    return read_number(invocation, "min-count", 0, LLONG_MAX, &report->min_count, error) &&
           read_number(invocation, "table-length", 0, INT_MAX, &report->top_lines, error) &&
           read_number(invocation, "width", 1, WIDEST, &report->width, error);
}

void gprof_options_offer(struct gprof_options *options, enum report_part part)
{
    options->report.prints[part] |= !options->chose_output && !options->withheld[part];
}

void gprof_options_free(struct gprof_options *options)
{
    ARRAY_FREE(&options->report.symspecs);
    ARRAY_FREE(&options->report.source_paths);
}
