/* Escapes, measures and shortens untrusted text. */
#include "lib/base/text.h"

#include "lib/base/array.h"

#define ELLIPSIS "..."
#define REPLACEMENT "\xef\xbf\xbd"

enum { NOT_UTF8 = 0x110000, ESCAPE_WIDTH = 4, ELLIPSIS_WIDTH = 3 };

struct character {
    uint32_t code; /* or NOT_UTF8, for one byte */
    unsigned size;
};

struct code_range {
    uint32_t first;
    uint32_t last;
};

static const struct code_range unsafe_ranges[] = {
    {0x00, 0x1f},     {0x7f, 0x9f},     {0x061c, 0x061c},     {0x200e, 0x200f},
    {0x2028, 0x202e}, {0x2066, 0x2069}, {NOT_UTF8, NOT_UTF8},
};

static const struct code_range zero_width_ranges[] = {
    {0x0300, 0x036f}, {0x1ab0, 0x1aff}, {0x1dc0, 0x1dff}, {0x200b, 0x200d}, {0x2060, 0x2064},
    {0x20d0, 0x20ff}, {0xfe00, 0xfe0f}, {0xfe20, 0xfe2f}, {0xfeff, 0xfeff},
};

static const struct code_range wide_ranges[] = {
    {0x1100, 0x115f},   {0x2e80, 0x303e},   {0x3041, 0xa4cf},   {0xac00, 0xd7a3},
    {0xf900, 0xfaff},   {0xfe30, 0xfe6f},   {0xff00, 0xff60},   {0xffe0, 0xffe6},
    {0x1f300, 0x1f6ff}, {0x1f900, 0x1faff}, {0x20000, 0x3fffd},
};

static bool in_ranges(uint32_t code, const struct code_range *ranges, size_t count)
{
    for (size_t i = 0; i < count && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return true;
    return false;
}

static struct character decode(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const struct character invalid = {NOT_UTF8, 1};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return (struct character){bytes[0], 1};
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return invalid;

    unsigned size = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (unsigned i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return invalid;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    if (code < smallest[size] || code >= NOT_UTF8 || surrogate)
        return invalid;
    return (struct character){code, size};
}

static bool is_unsafe(struct character character)
{
    return in_ranges(character.code, unsafe_ranges, LENGTH_OF(unsafe_ranges));
}

static size_t width_of(struct character character)
{
    if (is_unsafe(character))
        return (size_t)character.size * ESCAPE_WIDTH;
    if (in_ranges(character.code, zero_width_ranges, LENGTH_OF(zero_width_ranges)))
        return 0;
    return in_ranges(character.code, wide_ranges, LENGTH_OF(wide_ranges)) ? 2 : 1;
}

/* A span ends between two characters. */
static void add_safe_span(struct buffer *out, const char *text, const char *end)
{
    const char *pending = text;
    while (text < end) {
        struct character character = decode(text);
        if (is_unsafe(character)) {
            buffer_append(out, pending, (size_t)(text - pending));
            for (unsigned i = 0; i < character.size; i++)
                buffer_printf(out, "\\x%02x", (unsigned char)text[i]);
            pending = text + character.size;
        }
        text += character.size;
    }
    buffer_append(out, pending, (size_t)(end - pending));
}

static size_t span_width(const char *text, const char *end)
{
    size_t width = 0;
    while (text < end) {
        struct character character = decode(text);
        width += width_of(character);
        text += character.size;
    }
    return width;
}

void text_add_safe(struct buffer *out, const char *text)
{
    add_safe_span(out, text, text + strlen(text));
}

void text_add_safe_lines(struct buffer *out, const char *text)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        add_safe_span(out, text, end);
        buffer_add(out, "\n");
    }
    text_add_safe(out, text);
}

size_t text_width(const char *text)
{
    return span_width(text, text + strlen(text));
}

/* The end of the longest start of `text` that fits, whose width is put in `used`. */
static const char *fitting_start(const char *text, size_t width, size_t *used)
{
    for (*used = 0; *text;) {
        struct character character = decode(text);
        if (*used + width_of(character) > width)
            break;
        *used += width_of(character);
        text += character.size;
    }
    return text;
}

size_t text_add_elided(struct buffer *out, const char *text, size_t width)
{
    size_t whole = text_width(text);
    if (whole <= width) {
        text_add_safe(out, text);
        return whole;
    }
    if (width <= ELLIPSIS_WIDTH) {
        buffer_repeat(out, '.', width);
        return width;
    }

    size_t room = width - ELLIPSIS_WIDTH, head_width;
    const char *tail = fitting_start(text, room * 2 / 5, &head_width);
    add_safe_span(out, text, tail);
    buffer_add(out, ELLIPSIS);
    size_t tail_width = whole - head_width;
    while (head_width + tail_width > room) {
        struct character character = decode(tail);
        tail_width -= width_of(character);
        tail += character.size;
    }
    text_add_safe(out, tail);
    return head_width + ELLIPSIS_WIDTH + tail_width;
}

void text_add_padded(struct buffer *out, const char *text, size_t width)
{
    buffer_repeat(out, ' ', width - text_add_elided(out, text, width));
}

void text_add_wrapped(struct buffer *out, const char *text, size_t indent, size_t width)
{
    size_t column = indent;
    bool line_broken = false;
    while (*text) {
        size_t spaces = strspn(text, " ");
        const char *word = text + spaces, *end = word + strcspn(word, " \n");
        size_t word_width = span_width(word, end);
        if (!line_broken && column > indent && column + spaces + word_width > width) {
            line_broken = true;
            spaces = 0;
        }
        if (line_broken) {
            buffer_add(out, "\n");
            buffer_repeat(out, ' ', column = indent);
        }
        buffer_repeat(out, ' ', spaces);
        add_safe_span(out, word, end);
        column += spaces + word_width;
        line_broken = *end == '\n';
        text = end + line_broken;
    }
    buffer_add(out, "\n");
}

void text_add_utf8(struct buffer *out, const char *text)
{
    const char *pending = text;
    while (*text) {
        struct character character = decode(text);
        if (character.code == NOT_UTF8) {
            buffer_append(out, pending, (size_t)(text - pending));
            buffer_add(out, REPLACEMENT);
            pending = text + 1;
        }
        text += character.size;
    }
    buffer_add(out, pending);
}

void text_add_json(struct buffer *out, const char *text)
{
    buffer_add(out, "\"");
    const char *pending = text;
    while (*text) {
        struct character character = decode(text);
        bool quoted = *text == '"' || *text == '\\';
        if (quoted || *text == '<' || *text == '>' || *text == '&' || is_unsafe(character)) {
            buffer_append(out, pending, (size_t)(text - pending));
            if (quoted)
                buffer_printf(out, "\\%c", *text);
            else
                buffer_printf(out, "\\u%04x", character.code == NOT_UTF8 ? 0xfffd : character.code);
            pending = text + character.size;
        }
        text += character.size;
    }
    buffer_add(out, pending);
    buffer_add(out, "\"");
}

json_t *text_to_json(const char *text)
{
    json_t *already_valid = json_string(text);
    if (already_valid)
        return already_valid;
    AUTO_BUFFER struct buffer valid = {0};
    text_add_utf8(&valid, text);
    return valid.failed ? NULL : json_string(buffer_text(&valid));
}
