/* Steps through text that a person typed. Each call moves the cursor only when it matches. */
#ifndef LIB_BASE_SCAN_H
#define LIB_BASE_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BILLION INT64_C(1000000000)

struct decimal {
    uint64_t whole; /* UINT64_MAX when there were too many digits */
    uint32_t billionths;
};

/* White space, with the no-break spaces that come along when text is pasted from a page. */
size_t spaces_length(const char *text);
bool scan_spaces(const char **cursor);

/* White space, then the end of the text. */
bool scan_end(const char **cursor);

/* `wanted` is in lower case, and matches either. */
bool scan_char(const char **cursor, char wanted);

/* A whole word in any letter case. `choices` holds lower-case words with one space between. */
bool scan_word(const char **cursor, const char *choices);

/* Whether a variable's value, which may be NULL, says `state`: 1, on, yes or true, or their
 * opposites. */
bool switch_says(const char *value, bool state);

/* From `least` to `most` digits, and `most` is 9 or less. */
bool scan_digits(const char **cursor, int least, int most, int *value);

/* The digits after a decimal point. Those past the ninth are dropped. */
bool scan_billionths(const char **cursor, uint32_t *billionths);

/* Like 12, 1.5 or .5, whatever the locale. */
bool scan_decimal(const char **cursor, struct decimal *number);

/* Multiplies, rounding down. False when the product would not fit in an int64_t. */
bool decimal_scale(struct decimal number, uint64_t factor, int64_t *product);

#endif
