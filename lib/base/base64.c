/* Encodes and decodes base64. */
#include "lib/base/base64.h"

#include <string.h>

enum { NOT_A_DIGIT = 0xff };

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, const void *bytes, size_t size)
{
    char *text = buffer_extend(out, (size + 2) / 3 * 4);
    const uint8_t *in = bytes;
    for (size_t at = 0; text && at < size; at += 3) {
        size_t taken = size - at < 3 ? size - at : 3;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < taken ? in[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *text++ = (char)(i <= taken ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
}

bool base64_decode(struct buffer *out, const char *text, size_t length)
{
    uint8_t values[256];
    memset(values, NOT_A_DIGIT, sizeof values);
    for (uint8_t value = 0; value < 64; value++)
        values[(uint8_t)digits[value]] = value;

    if (length % 4)
        return false;
    for (int padding = 0; padding < 2 && length && text[length - 1] == '='; padding++)
        length--;
    uint8_t *bytes = buffer_extend(out, length * 3 / 4);
    if (!bytes)
        return false;
    uint32_t group = 0, bits = 0;
    for (size_t at = 0; at < length; at++) {
        uint8_t value = values[(uint8_t)text[at]];
        if (value == NOT_A_DIGIT)
            return false;
        group = group << 6 | value;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            *bytes++ = (uint8_t)(group >> bits);
        }
    }
    return true;
}
