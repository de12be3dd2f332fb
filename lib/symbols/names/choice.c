/* Reads and joins choices of functions. */
#include "lib/symbols/names/choice.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/symbols/names/names.h"

bool choice_next(const char **cursor, struct buffer *line)
{
    *cursor += strspn(*cursor, "\n");
    size_t length = strcspn(*cursor, "\n");
    buffer_truncate(line, 0);
    buffer_append(line, *cursor, length);
    *cursor += length;
    return length && !line->failed;
}

struct choice_line choice_split(struct buffer *line)
{
    char *tab = strchr(line->data, '\t');
    if (!tab)
        return (struct choice_line){"", line->data};
    *tab = '\0';
    return (struct choice_line){line->data, tab + 1};
}

void choice_write(struct buffer *choice, const char *modules, const char *functions)
{
    if (modules && *modules)
        buffer_printf(choice, "%s\t", modules);
    buffer_add(choice, functions ? functions : "");
}

bool choice_module_matches(const char *glob, const char *path)
{
    return fnmatch(glob, path, 0) == 0 || fnmatch(glob, basename(path), 0) == 0;
}

bool choice_holds(const char *choice, const struct chosen_function *function,
                  struct buffer *scratch)
{
    for (const char *rest = *choice ? choice : USUAL_CHOICE_LINE; choice_next(&rest, scratch);) {
        struct choice_line line = choice_split(scratch);
        bool has_module = *line.modules ? choice_module_matches(line.modules, function->module_path)
                                        : *line.functions || function->module_is_usual;
        if (has_module && (!*line.functions || name_matches(line.functions, function->name)))
            return true;
    }
    return false;
}

bool choice_has_usual(const char *choice)
{
    for (const char *tab = choice; (tab = strchr(tab, '\t')); tab++)
        if ((tab == choice || tab[-1] == '\n') && (!tab[1] || tab[1] == '\n'))
            return true;
    return false;
}

void choice_add(struct buffer *choice, const char *more)
{
    AUTO_BUFFER struct buffer added = {0}, known = {0};
    while (choice_next(&more, &added)) {
        bool is_known = false;
        for (const char *rest = buffer_text(choice); !is_known && choice_next(&rest, &known);)
            is_known = !strcmp(known.data, added.data);
        if (!is_known)
            buffer_printf(choice, "%s%s", choice->size ? "\n" : "", added.data);
    }
    choice->failed |= added.failed || known.failed;
}

void choice_describe(struct buffer *text, const char *choice)
{
    AUTO_BUFFER struct buffer scratch = {0};
    for (const char *rest = choice, *comma = ""; choice_next(&rest, &scratch); comma = ", ") {
        struct choice_line line = choice_split(&scratch);
        if (*line.functions)
            buffer_printf(text, "%s'%s'", comma, line.functions);
        else
            buffer_printf(text, "%severything", comma);
        if (*line.modules)
            buffer_printf(text, " in '%s'", line.modules);
    }
    text->failed |= scratch.failed;
}
