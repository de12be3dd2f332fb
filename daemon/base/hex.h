/* Reads bytes that are written as hex digits. Any thread may call. */
#ifndef DAEMON_BASE_HEX_H
#define DAEMON_BASE_HEX_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* From the start of a text, which must have exactly that many digits there and then `end`. */
static inline bool hex_read(const char *text, char end, uint8_t *bytes, size_t size)
{
    if (strspn(text, "0123456789abcdefABCDEF") != 2 * size || text[2 * size] != end)
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return true;
}

#endif
