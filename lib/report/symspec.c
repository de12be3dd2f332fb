/* Finds the rows that each symspec names. */
#include "lib/report/report.h"
#include "lib/symbols/names/names.h"

/* An empty part matches anything. */
struct pattern {
    const char *file;
    size_t file_length;
    const char *function;
    unsigned long line;
};

/* The colon after a file's name, which is not one of C++'s pairs, nor inside an ABI tag. */
static const char *find_separator(const char *text)
{
    const char *colon = text + strcspn(text, ":[(<");
    return colon[0] == ':' && colon[1] != ':' ? colon : NULL;
}

static struct pattern parse(const char *text)
{
    struct pattern pattern = {.file = text, .function = text};
    const char *colon = find_separator(text);
    if (colon) {
        pattern.file_length = (size_t)(colon - text);
        pattern.function = colon + 1;
    } else if (strchr(text, '.') && !strpbrk(text, ":[(<")) {
        pattern.file_length = strlen(text);
        pattern.function = "";
    }
    if (*pattern.function && !pattern.function[strspn(pattern.function, "0123456789")]) {
        pattern.line = strtoul(pattern.function, NULL, 10);
        pattern.function = "";
    }
    return pattern;
}

static bool file_matches(const struct pattern *pattern, const char *path)
{
    size_t length = strlen(path);
    if (length < pattern->file_length)
        return false;
    const char *tail = path + length - pattern->file_length;
    return !memcmp(tail, pattern->file, pattern->file_length) && (tail == path || tail[-1] == '/');
}

/* A C++ function answers to its symbol, and to its name with or without the parameters. */
static bool function_matches(const char *function, const struct report_row *row)
{
    size_t length = strlen(function);
    AUTO_BUFFER struct buffer one = {0};
    for (const char *rest = row->name; name_next_alternative(&rest, &one);) {
        const char *name = buffer_text(&one);
        if (!strncmp(function, name, length) && (!name[length] || name[length] == '('))
            return true;
    }
    return !strcmp(function, row->symbol) || !strcmp(function, row->name);
}

static bool matches(const struct pattern *pattern, const struct report_row *row)
{
    return (!pattern->file_length || file_matches(pattern, row->file)) &&
           (!pattern->line || pattern->line == row->line) &&
           (!*pattern->function || function_matches(pattern->function, row));
}

/* A static -pg program has glibc's counting code in it, which gprof leaves out unless asked. */
static bool is_profiling_code(const struct report_row *row)
{
    return !strcmp(row->symbol, "mcount") || !strcmp(row->symbol, "__mcount_internal");
}

void report_match_symspecs(struct report *report)
{
    ARRAY_EACH (row, &report->rows)
        if (!report->measured && is_profiling_code(row))
            row->barred = 1U << PART_FLAT | 1U << PART_GRAPH | 1U << PART_TIME;

    ARRAY_EACH (symspec, &report->options->symspecs) {
        struct pattern pattern = parse(symspec->text);
        uint8_t bit = (uint8_t)(1U << symspec->part);
        bool found = false;
        ARRAY_EACH (row, &report->rows) {
            if (!matches(&pattern, row))
                continue;
            *(symspec->excludes ? &row->barred : &row->named) |= bit;
            found = true;
        }
        if (!found)
            report_note(report, "Nothing matches the symspec \"%s\", so it has no effect.",
                        symspec->text);
        else if (!symspec->excludes)
            report->narrowed |= bit;
    }
}

bool report_wants(const struct report *report, const struct report_row *row, enum report_part part)
{
    unsigned bit = 1U << part;
    return (row->named & bit) || !((report->narrowed | row->barred) & bit);
}
