/* C strings without libc. Safe everywhere. */
#include "agent/base/text.h"

struct text text_in(char *buffer, size_t capacity)
{
    *buffer = '\0';
    return (struct text){buffer, buffer + capacity - 1};
}

void text_add_part(struct text *text, const char *more, size_t most)
{
    for (; most && *more && text->end < text->limit; most--)
        *text->end++ = *more++;
    *text->end = '\0';
}

void text_add(struct text *text, const char *more)
{
    text_add_part(text, more, SIZE_MAX);
}

void text_add_number(struct text *text, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    char *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    text_add(text, first);
}

void text_copy(char *buffer, size_t capacity, const char *from)
{
    struct text text = text_in(buffer, capacity);
    text_add(&text, from);
}

size_t text_length(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

const char *text_after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++)
        if (*text != *prefix)
            return NULL;
    return text;
}

const char *text_line_after(const char *text, const char *prefix)
{
    for (; *text; text++) {
        const char *rest = *text == '\n' ? text_after(text + 1, prefix) : NULL;
        if (rest)
            return rest;
    }
    return "";
}

bool text_equal(const char *a, const char *b)
{
    const char *rest = text_after(a, b);
    return rest && !*rest;
}

const char *text_base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

uint64_t text_number(const char **cursor, unsigned base)
{
    for (uint64_t number = 0;; ++*cursor) {
        char digit = **cursor;
        if (digit >= '0' && digit <= '9')
            number = number * base + (unsigned)(digit - '0');
        else if (base == 16 && digit >= 'a' && digit <= 'f')
            number = number * base + (unsigned)(digit - 'a' + 10);
        else
            return number;
    }
}

const char *text_next_word(const char *text)
{
    while (*text && *text != ' ')
        text++;
    while (*text == ' ')
        text++;
    return text;
}
