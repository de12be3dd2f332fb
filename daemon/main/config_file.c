/* Splits a config file into keys and values. */
#include "daemon/main/config_file.h"

#include <iconv.h>

#include "lib/base/array.h"
#include "lib/base/buffer.h"
#include "lib/base/scan.h"

#define BYTE_ORDER_MARK "\ufeff"

/* Windows editors save "Unicode" as UTF-16 with a byte order mark. */
static bool is_utf16(const char *text, size_t size)
{
    return size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0);
}

static bool append_utf16(struct buffer *out, const char *text, size_t size)
{
    size_t room = 2 * size;
    char *to = buffer_extend(out, room);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return false;
    char *from = (char *)text;
    bool converted = to && iconv(converter, &from, &size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    if (converted)
        buffer_truncate(out, out->size - room);
    return converted;
}

static char *skip_spaces(char *text)
{
    return text + spaces_length(text);
}

static bool is_end(const char *text)
{
    return !*text || *text == '#' || *text == ';';
}

/* Cuts off trailing spaces, and a comment that follows a space. */
static void trim_end(char *text)
{
    while (*text) {
        char *after = skip_spaces(text);
        if (after != text && is_end(after))
            break;
        text = after + 1;
    }
    *text = '\0';
}

/* Leaves `*value` on the text between its quotes, or on the bare text, without any comment. */
static bool unquote(char **value, struct error *error)
{
    static const char *const quotes[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    char *start = skip_spaces(*value);
    for (size_t i = 0; i < LENGTH_OF(quotes); i++) {
        size_t width = strlen(quotes[i][0]);
        if (strncmp(start, quotes[i][0], width) != 0)
            continue;
        char *end = strstr(start + width, quotes[i][1]);
        if (!end || !is_end(skip_spaces(end + width)))
            return error_set(error, ERROR_USAGE, "the value %.200s must end at a closing %s", start,
                             quotes[i][1]);
        *end = '\0';
        *value = start + width;
        return true;
    }
    trim_end(*value);
    *value = skip_spaces(*value);
    return true;
}

static bool parse_line(char *line, config_visitor *visit, void *context, struct error *error)
{
    /* Joining files leaves a mark in the middle. */
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    char *key = skip_spaces(line);
    if (is_end(key))
        return true;

    char *value = key + strcspn(key, "=#;");
    bool has_value = *value == '=';
    *value++ = '\0';
    trim_end(key);
    if (!has_value && !key[strcspn(key, " \t:")])
        return visit(context, key, NULL, error);
    if (!has_value || !*key)
        return error_set(error, ERROR_USAGE, "expected a line like 'retention = 7d', not '%.200s'",
                         has_value ? "= ..." : key);
    return unquote(&value, error) && visit(context, key, value, error);
}

static bool blame_line(const char *path, unsigned number, struct error *error)
{
    struct error cause = *error;
    return error_set(error, cause.code, "%s, line %u: %s", path, number, cause.message);
}

bool config_file_parse(const char *path, const char *text, size_t size, config_visitor *visit,
                       void *context, struct error *error)
{
    AUTO_BUFFER struct buffer copy = {0};
    if (!is_utf16(text, size))
        buffer_append(&copy, text, size);
    else if (!append_utf16(&copy, text, size) && !copy.failed)
        return error_set(error, ERROR_USAGE, "%s is not valid UTF-16; save it as UTF-8", path);
    if (copy.failed)
        return error_no_memory(error);

    unsigned number = 1;
    for (size_t start = 0; start < copy.size; number++) {
        char *line = copy.data + start;
        size_t length = strcspn(line, "\r\n");
        if (!line[length] && start + length < copy.size) {
            error_format(error, ERROR_USAGE, "there is a NUL byte; save the file as UTF-8 text");
            return blame_line(path, number, error);
        }
        start += length + (strncmp(line + length, "\r\n", 2) == 0 ? 2 : 1);
        line[length] = '\0';
        if (!parse_line(line, visit, context, error))
            return blame_line(path, number, error);
    }
    return true;
}
