/* The answer annotate: time, calls and executions by source line. */
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/line_costs.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/profile/notes.h"
#include "lib/symbols/symbolize.h"

/* A library's lack of lines is worth a note when it has this part of the time. */
enum { NOTED_SHARE = 20 };

struct ranked_file {
    const char *path;
    const struct line_cost *first;
    const struct line_cost *end;
    uint64_t self;
    uint64_t top; /* the largest total of a line */
};

static int compare_lines(const void *left, const void *right)
{
    const struct line_cost *a = left, *b = right;
    return a->key.file != b->key.file ? COMPARE(a->key.file, b->key.file)
                                      : COMPARE(a->key.line, b->key.line);
}

static int compare_files(const void *left, const void *right)
{
    const struct ranked_file *a = left, *b = right;
    if (a->self != b->self)
        return amounts_order(b->self, a->self);
    return a->top != b->top ? amounts_order(b->top, a->top) : strcmp(a->path, b->path);
}

static json_t *line_json(const struct profile *profile, const struct line_cost *line)
{
    const struct unit *unit = profile_unit(profile);
    /* clang-format off */
    return json_pack("{sI so so so so so}",
        "line", (json_int_t)line->key.line,
        "executions", json_count_or_null(line->executions, line->has_executions),
        unit->self_field, json_amount(unit, line->self),
        unit->total_field, json_amount(unit, line->total),
        "function", line->function == NO_ID ? json_null()
                        : text_to_json(profile_function_name(profile, line->function)),
        "calls", json_count_or_null(line->calls, line->has_calls));
    /* clang-format on */
}

static json_t *file_json(const struct profile *profile, const struct ranked_file *file)
{
    const struct unit *unit = profile_unit(profile);
    json_t *lines = json_array();
    for (const struct line_cost *line = file->first; line < file->end; line++)
        json_list_add(&lines, line_json(profile, line));
    return json_pack("{so so so}", "path", text_to_json(file->path), unit->self_field,
                     json_amount(unit, file->self), "lines", lines);
}

/* Sorts the lines, which spoils their table's index. */
static json_t *files_json(const struct profile *profile, struct line_costs *costs)
{
    size_t used = 0;
    ARRAY_EACH (line, &costs->lines)
        if (line->total || line->has_executions || line->function != NO_ID)
            costs->lines.items[used++] = *line;
    costs->lines.count = used;
    ARRAY_SORT(&costs->lines, compare_lines);

    AUTO_ARRAY ARRAY(struct ranked_file) files = {0};
    ARRAY_EACH (line, &costs->lines) {
        struct ranked_file file = {.path = profile_text(profile, line->key.file), .first = line};
        if ((!files.count || line[-1].key.file != line->key.file) && !ARRAY_PUSH(&files, file))
            return NULL;
        struct ranked_file *last = &files.items[files.count - 1];
        last->end = line + 1;
        last->self += line->self;
        last->top = amounts_order(line->total, last->top) > 0 ? line->total : last->top;
    }
    ARRAY_SORT(&files, compare_files);
    json_t *list = json_array();
    ARRAY_EACH (file, &files)
        json_list_add(&list, file_json(profile, file));
    return list;
}

static bool note_missing_lines(json_t *notes, const struct profile *profile,
                               const struct line_costs *costs)
{
    const struct unit *unit = profile_unit(profile);
    ARRAY_EACH (module, &costs->modules) {
        const char *path = profile_text(profile, module->key);
        bool matters = (module->executable && !costs->lines.count) ||
                       module->unplaced * NOTED_SHARE > costs->self;
        if (module->has_lines || !matters || path[0] != '/')
            continue;
        AUTO_BUFFER struct buffer note = {0};
        buffer_printf(&note, UNREADABLE_LINES_NOTE, path);
        if (!note.failed && profile_has_note(profile, note.data))
            continue;
        buffer_truncate(&note, 0);
        buffer_printf(&note,
                      "%s has no line information, so its %s are on no line. Build it with -g, "
                      "or install its debug package.",
                      path, amount_phrase(unit, amount_in(unit, module->unplaced)).text);
        if (note.failed || json_array_append_new(notes, text_to_json(note.data)) != 0)
            return false;
    }
    return true;
}

json_t *answer_annotate(const struct profile *profile, const json_t *request, struct error *error)
{
    const char *pattern = NULL;
    if (!field_read_text(request, "function", &pattern, error))
        return NULL;
    CLEANUP(line_costs_free) struct line_costs costs = {0};
    if (!line_costs_build(&costs, profile, pattern))
        return json_no_memory(error);
    if (pattern && !costs.matched) {
        error_format(error, ERROR_NOT_FOUND,
                     "no function in this profile matches \"%s\"; gprofctl flat lists them",
                     pattern);
        return NULL;
    }
    json_auto_t *summary = answer_summary(profile);
    if (!summary || !note_missing_lines(json_object_get(summary, "notes"), profile, &costs))
        return json_no_memory(error);
    return json_answer_with(TAKE(summary), "files", files_json(profile, &costs), error);
}
