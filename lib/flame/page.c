/* Fills in the page's template with its style, its script and the data to show. */
#include <string.h>

#include "lib/flame/assets.h"
#include "lib/flame/flame.h"

/* Copies the template up to a mark, and returns what follows the mark. */
static const char *copy_up_to(struct buffer *out, const char *template, const char *mark)
{
    const char *found = strstr(template, mark);
    if (!found) {
        out->failed = true;
        return "";
    }
    buffer_append(out, template, (size_t)(found - template));
    return found + strlen(mark);
}

/* Writes all that precedes the data, and returns the rest of the template. */
static const char *begin_page(struct buffer *out)
{
    const char *rest = copy_up_to(out, (const char *)flame_html, "{{style}}");
    buffer_add(out, (const char *)flame_style);
    return copy_up_to(out, rest, "{{data}}");
}

static bool end_page(struct buffer *out, const char *rest)
{
    rest = copy_up_to(out, rest, "{{script}}");
    buffer_add(out, (const char *)flame_script);
    buffer_add(out, rest);
    return !out->failed;
}

static void add_profile(struct buffer *out, const char *opening, const struct profile *profile)
{
    buffer_add(out, opening);
    out->failed |= !flame_write_data(out, profile);
}

bool flame_write(struct buffer *out, const struct profile *profile)
{
    const char *rest = begin_page(out);
    add_profile(out, "{\"profile\":", profile);
    buffer_add(out, "}");
    return end_page(out, rest);
}

bool flame_write_diff(struct buffer *out, const struct profile *base, const struct profile *changed,
                      bool per_second)
{
    const char *rest = begin_page(out);
    add_profile(out, "{\"profile\":", changed);
    add_profile(out, ",\"base\":", base);
    buffer_printf(out, ",\"per_second\":%s}", per_second ? "true" : "false");
    return end_page(out, rest);
}

bool flame_write_run_browser(struct buffer *out, const char *runs)
{
    const char *rest = begin_page(out);
    buffer_add(out, "{\"list\":");
    /* In JSON a "<" can only be in a string, where it could end the script element. */
    for (const char *bracket; (bracket = strchr(runs, '<')); runs = bracket + 1) {
        buffer_append(out, runs, (size_t)(bracket - runs));
        buffer_add(out, "\\u003c");
    }
    buffer_add(out, runs);
    buffer_add(out, "}");
    return end_page(out, rest);
}
