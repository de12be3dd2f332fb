/* Lays out the files of an annotate answer, and says which have no source. */
#include "client/render/annotation_text.h"

#include "client/render/source_listing.h"
#include "lib/base/scan.h"

enum { MAX_NAMED_FILES = 3 };

/* Figures with no source beside them are shown only for a file with this part of the time. */
static const double BARE_SHARE = 0.05;

struct annotation {
    struct page *page;
    const json_t *answer;
    const struct unit *unit;
    struct source_folders folders;
    bool one_function;
    size_t shown;
    size_t missing;
    double missing_amount;
    struct buffer missing_names;
};

/* Every stack passes through libc's start-up code, whose source nobody has asked for. */
static bool is_only_passed_through(const json_t *file, const struct unit *unit)
{
    const json_t *lines = json_object_get(file, "lines");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        if (field_is_number(line, "calls") || field_is_number(line, "executions"))
            return false;
    }
    return field_number(file, unit->self_field) == 0;
}

static void add_missing(struct annotation *a, const json_t *file)
{
    if (a->missing++ < MAX_NAMED_FILES)
        buffer_printf(&a->missing_names, "%s%s", a->missing > 1 ? ", " : "",
                      field_text(file, "path"));
    a->missing_amount += field_number(file, a->unit->self_field);
}

static void add_file(struct annotation *a, const json_t *file)
{
    const char *path = field_text(file, "path");
    const struct unit *unit = a->unit;
    double self = field_number(file, unit->self_field);
    double total = field_number(a->answer, unit->total_field);
    AUTO_BUFFER struct buffer source = {0};
    time_t modified = 0;
    bool found = source_file_read(&source, path, a->folders, &modified);
    if (!found && (a->one_function || !a->shown || !is_only_passed_through(file, unit)))
        add_missing(a, file);
    if (!found && !a->one_function && fabs(self) <= fabs(total) * BARE_SHARE)
        return;

    a->shown++;
    page_say(a->page, "", "%s: %s%s", path, amount_phrase(unit, self).text,
             found ? "" : " (source not found)");
    if (modified > field_time(a->answer, "from") / BILLION)
        page_say(a->page, "Warning: ", "this file is newer than the profile, so lines may be off.");
    listing_add(a->page, file, found ? &source : NULL, a->answer, a->one_function);
    buffer_add(&a->page->text, "\n");
}

static void lay_out(struct annotation *a)
{
    struct page *page = a->page;
    const json_t *files = json_object_get(a->answer, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        add_file(a, json_array_get(files, i));
    if (a->missing > MAX_NAMED_FILES)
        buffer_printf(&a->missing_names, " and %zu more", a->missing - MAX_NAMED_FILES);
    if (a->missing)
        page_say(page, "",
                 "No source was found for %s, with %s in its own lines. If it has moved, name its "
                 "folder with --source-dir.",
                 buffer_text(&a->missing_names), amount_phrase(a->unit, a->missing_amount).text);
    else if (!json_array_size(files))
        page_say(page, "", "Nothing that was recorded has a source line. Lines need -g.");
    else
        buffer_truncate(&page->text, page->text.size - 1);
    page_add_notes(page, a->answer);
    page->text.failed |= a->missing_names.failed;
    buffer_free(&a->missing_names);
}

void lay_out_annotation(struct page *page, const json_t *answer, struct source_folders folders,
                        bool one_function)
{
    lay_out(&(struct annotation){.page = page,
                                 .answer = answer,
                                 .unit = field_unit(answer),
                                 .folders = folders,
                                 .one_function = one_function});
}
