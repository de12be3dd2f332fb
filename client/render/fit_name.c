/* Shortens a name by steps, giving up first what least tells it from the others. */
#include "client/render/fit_name.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/array.h"
#include "lib/base/text.h"
#include "lib/symbols/names/names.h"

#define OMITTED ".."

enum { ALL_LEVELS = 1000 };

/* From the longest to the shortest. */
static const struct form {
    void (*add_name)(struct buffer *out, const char *name);
    size_t levels; /* of template arguments */
} forms[] = {
    {buffer_add, ALL_LEVELS},    {buffer_add, 2}, {buffer_add, 1},   {name_without_signature, 2},
    {name_without_signature, 1}, {buffer_add, 0}, {name_shorten, 0},
};

/* How much at `text` is an operator's name or an arrow, whose brackets nest nothing. */
static size_t unnested_length(const char *text)
{
    const size_t keyword = strlen("operator");
    if (!strncmp(text, "operator", keyword))
        return keyword + strspn(text + keyword, "<>=-");
    return strncmp(text, "->", 2) ? 0 : 2;
}

/* How much at `text` is a tag or a scope that nobody writes. */
static size_t unwritten_length(const char *text)
{
    static const char *const parts[] = {
        "(anonymous namespace)::", "__cxx11::", "__1::", "[abi:cxx11]"};
    for (size_t i = 0; i < LENGTH_OF(parts); i++)
        if (!strncmp(text, parts[i], strlen(parts[i])))
            return strlen(parts[i]);
    return 0;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* Keeps `levels` of template arguments, without their scopes: with 1, f<a::g<int>>(a::x) becomes
 * f<g<..>>(x). Rust's <T as Trait> at the start is a scope, and always stays. */
static void add_collapsed(struct buffer *out, const char *name, size_t levels)
{
    bool in_first_scope = *name == '<';
    for (size_t depth = 0, parentheses = 0, length; *name; name += length) {
        if ((length = unwritten_length(name)))
            continue;
        length = unnested_length(name);
        length = length ? length : word_length(name);
        if (length && (depth || parentheses) && !strncmp(name + length, "::", 2)) {
            length += 2;
            continue;
        }
        int sign = length ? 0 : *name;
        length += !length;
        parentheses += (sign == '(') - (sign == ')' && parentheses);
        depth -= sign == '>' && depth;
        size_t kept = in_first_scope && !levels ? 1 : levels;
        if (depth <= kept && !(sign == ' ' && name[1] == '>'))
            buffer_append(out, name, length);
        if (sign == '<' && depth++ == kept)
            buffer_add(out, OMITTED);
        in_first_scope &= depth > 0;
    }
}

/* The innermost scopes say the most. */
static size_t add_without_scopes(struct buffer *out, const char *name, size_t width)
{
    for (const char *rest = name; (rest = strstr(rest + 1, "::"));) {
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
    if (text_width(name) <= width || name[0] == '[')
        return text_add_elided(out, name, width);

    AUTO_BUFFER struct buffer whole = {0}, collapsed = {0};
    for (const struct form *form = forms; form < forms + LENGTH_OF(forms); form++) {
        buffer_truncate(&whole, 0);
        buffer_truncate(&collapsed, 0);
        form->add_name(&whole, name);
        add_collapsed(&collapsed, buffer_text(&whole), form->levels);
        out->failed |= whole.failed || collapsed.failed;
        if (text_width(buffer_text(&collapsed)) <= width)
            return text_add_elided(out, buffer_text(&collapsed), width);
    }
    return add_without_scopes(out, buffer_text(&collapsed), width);
}
