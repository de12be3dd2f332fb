/* Reads and joins choices of functions. */
#include "lib/symbols/names/choice.h"

#include <string.h>

#include "lib/symbols/names/names.h"

bool choice_next(const char **cursor, struct buffer *glob)
{
    *cursor += strspn(*cursor, "\n");
    size_t length = strcspn(*cursor, "\n");
    buffer_truncate(glob, 0);
    buffer_append(glob, *cursor, length);
    *cursor += length;
    return length && !glob->failed;
}

bool choice_holds(const char *choice, const char *name, struct buffer *scratch)
{
    for (const char *rest = choice; choice_next(&rest, scratch);)
        if (name_matches(scratch->data, name))
            return true;
    return !*choice;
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
