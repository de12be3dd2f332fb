/* Reads and writes a DURATION and a SIZE. Any thread may call. */
#ifndef LIB_BASE_QUANTITY_H
#define LIB_BASE_QUANTITY_H

#include <stdint.h>

#include "lib/base/error.h"

/* Returned by value, so that `duration_format(ns).text` can be an argument. The text then lasts
 * until the end of that statement. */
struct short_text {
    char text[48];
};

/* Like 500ms, 2 min, 1.5h or 1h30m, in any letter case. Never negative, and 0s is allowed.
 * A failure is an ERROR_USAGE that quotes the text. */
bool duration_parse(const char *text, int64_t *ns, struct error *error);

/* Like 500M or 1.5 GB, which count in thousands, or 2 GiB, which counts in 1024s. A bare number is
 * bytes. A failure is an ERROR_USAGE that quotes the text. */
bool size_parse(const char *text, uint64_t *bytes, struct error *error);

/* Rounded for people, in a form that the parsers accept: 250ms, 2.5s, 42s, 1h30m, 7d; 1.5 GB. */
struct short_text duration_format(int64_t ns);
struct short_text size_format(uint64_t bytes);

/* Moves the cursor past a duration. False if there is none, or it is over 292 years. */
bool scan_duration(const char **cursor, int64_t *ns);

#endif
