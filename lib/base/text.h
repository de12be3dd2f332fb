/* Turns untrusted bytes into text that is harmless where it is going. No locale is consulted. */
#ifndef LIB_BASE_TEXT_H
#define LIB_BASE_TEXT_H

#include <jansson.h>

#include "lib/base/buffer.h"

/* For a terminal or a line of a file. Each byte of a control character, of a character that changes
 * the direction of writing, or of something that is not UTF-8 is written as \xNN. */
void text_add_safe(struct buffer *out, const char *text);

/* The same, but newlines are kept, for a message of several lines. */
void text_add_safe_lines(struct buffer *out, const char *text);

/* The columns that text_add_safe's form takes in a terminal. */
size_t text_width(const char *text);

/* The safe form in at most `width` columns, with "..." in place of its middle if it is too long.
 * Returns the columns used. */
size_t text_add_elided(struct buffer *out, const char *text, size_t width);

/* The same, then spaces up to exactly `width` columns. */
void text_add_padded(struct buffer *out, const char *text, size_t width);

/* The safe form as lines of at most `width` columns, broken at spaces, each ended by a newline. The
 * first is taken to start at column `indent`, and the rest are indented so. Long words stay whole.
 */
void text_add_wrapped(struct buffer *out, const char *text, size_t indent, size_t width);

/* Valid UTF-8: each byte that is not becomes U+FFFD. Control characters are kept. */
void text_add_utf8(struct buffer *out, const char *text);

/* A quoted JSON string of that. It has no <, >, & or control character, so it is also safe inside
 * an HTML script element and on a terminal. */
void text_add_json(struct buffer *out, const char *text);

/* A new reference to a string of valid UTF-8, or NULL when out of memory. */
json_t *text_to_json(const char *text);

#endif
