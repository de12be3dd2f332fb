/* Steps through text that a person typed. */
#include "lib/base/scan.h"

#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static int lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool is_letter(char c)
{
    return lower_case(c) >= 'a' && lower_case(c) <= 'z';
}

static size_t space_length(const char *text)
{
    if (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        return 1;
    if (strncmp(text, "\u00a0", 2) == 0)
        return 2;
    return strncmp(text, "\u202f", 3) == 0 ? 3 : 0;
}

size_t spaces_length(const char *text)
{
    size_t total = 0;
    for (size_t length; (length = space_length(text + total)) != 0;)
        total += length;
    return total;
}

bool scan_spaces(const char **cursor)
{
    size_t length = spaces_length(*cursor);
    *cursor += length;
    return length != 0;
}

bool scan_end(const char **cursor)
{
    const char *rest = *cursor;
    scan_spaces(&rest);
    if (*rest)
        return false;
    *cursor = rest;
    return true;
}

bool scan_char(const char **cursor, char wanted)
{
    if (lower_case(**cursor) != wanted)
        return false;
    ++*cursor;
    return true;
}

bool scan_word(const char **cursor, const char *choices)
{
    while (*choices) {
        size_t length = strcspn(choices, " ");
        size_t matched = 0;
        while (matched < length && lower_case((*cursor)[matched]) == choices[matched])
            matched++;
        if (matched == length && !is_letter((*cursor)[length])) {
            *cursor += length;
            return true;
        }
        choices += length + (choices[length] == ' ');
    }
    return false;
}

bool switch_says(const char *value, bool state)
{
    return value && scan_word(&value, state ? "1 on yes true" : "0 off no false") && !*value;
}

bool scan_digits(const char **cursor, int least, int most, int *value)
{
    int count = 0;
    int sum = 0;
    for (; count < most && is_digit((*cursor)[count]); count++)
        sum = sum * 10 + ((*cursor)[count] - '0');
    if (count < least)
        return false;
    *cursor += count;
    *value = sum;
    return true;
}

bool scan_billionths(const char **cursor, uint32_t *billionths)
{
    if (!is_digit(**cursor))
        return false;
    *billionths = 0;
    for (uint32_t weight = BILLION / 10; is_digit(**cursor); ++*cursor, weight /= 10)
        *billionths += weight * (uint32_t)(**cursor - '0');
    return true;
}

bool scan_decimal(const char **cursor, struct decimal *number)
{
    const char *next = *cursor;
    *number = (struct decimal){0};
    for (; is_digit(*next); next++) {
        bool fits = number->whole < UINT64_MAX / 10;
        number->whole = fits ? number->whole * 10 + (uint64_t)(*next - '0') : UINT64_MAX;
    }
    if (next[0] == '.' && is_digit(next[1])) {
        next++;
        scan_billionths(&next, &number->billionths);
    }
    bool found = next != *cursor;
    *cursor = next;
    return found;
}

bool decimal_scale(struct decimal number, uint64_t factor, int64_t *product)
{
    uint64_t part =
        factor / BILLION * number.billionths + factor % BILLION * number.billionths / BILLION;
    return !__builtin_mul_overflow(number.whole, factor, product) &&
           !__builtin_add_overflow(*product, part, product);
}
