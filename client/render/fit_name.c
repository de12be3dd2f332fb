/* Shortens a name by steps: nested arguments go first, then all of them, then outer scopes. */
#include "client/render/fit_name.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/symbols/names.h"

#define OMITTED ".."

enum { MOST_LEVELS = 2 };

/* How much at `text` is an operator's name or an arrow, whose brackets nest nothing. */
static size_t unnested_length(const char *text)
{
    const size_t keyword = strlen("operator");
    if (!strncmp(text, "operator", keyword))
        return keyword + strspn(text + keyword, "<>=-");
    return strncmp(text, "->", 2) ? 0 : 2;
}

/* Keeps `levels` of template arguments: with 1, f<g<int>>(x) becomes f<g<..>>(x). */
static void add_collapsed(struct buffer *out, const char *name, size_t levels)
{
    for (size_t depth = 0; *name;) {
        size_t length = unnested_length(name);
        if (!length && *name == '>' && depth)
            depth--;
        if (depth <= levels)
            buffer_append(out, name, length ? length : 1);
        if (!length && *name == '<' && depth++ == levels)
            buffer_add(out, OMITTED);
        name += length ? length : 1;
    }
}

/* The innermost scopes say the most. */
static size_t add_without_scopes(struct buffer *out, const char *name, size_t width)
{
    const char *end = strrchr(name, ':');
    for (const char *rest = name; (rest = strstr(rest + 1, "::")) && rest + 1 < end;) {
        size_t left = text_width(rest) + strlen(OMITTED);
        if (left <= width) {
            buffer_add(out, OMITTED);
            text_add_safe(out, rest);
            return left;
        }
    }
    return text_add_elided(out, name, width);
}

size_t fit_name(struct buffer *out, const char *name, size_t width)
{
    if (text_width(name) <= width)
        return text_add_elided(out, name, width);

    AUTO_BUFFER struct buffer form = {0};
    for (size_t levels = MOST_LEVELS + 1; levels-- > 0;) {
        add_collapsed(&form, name, levels);
        out->failed |= form.failed;
        if (text_width(buffer_text(&form)) <= width)
            return text_add_elided(out, buffer_text(&form), width);
        buffer_truncate(&form, 0);
    }
    name_shorten(&form, name);
    out->failed |= form.failed;
    if (!form.size || text_width(form.data) <= width)
        return text_add_elided(out, buffer_text(&form), width);
    return add_without_scopes(out, form.data, width);
}
