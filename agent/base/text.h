/* C strings without libc. Safe everywhere. */
#ifndef AGENT_BASE_TEXT_H
#define AGENT_BASE_TEXT_H

#include "agent/base/sys.h"

/* Builds a string in a fixed buffer, and cuts what does not fit. */
struct text {
    char *end;
    char *limit;
};

#define TEXT_IN(array) text_in(array, sizeof(array))

struct text text_in(char *buffer, size_t capacity);
void text_add(struct text *text, const char *more);
void text_add_part(struct text *text, const char *more, size_t most);
void text_add_number(struct text *text, uint64_t number);

void text_copy(char *buffer, size_t capacity, const char *from);
size_t text_length(const char *text);
bool text_equal(const char *a, const char *b);

/* What follows the prefix, or NULL if the text starts otherwise. */
const char *text_after(const char *text, const char *prefix);

/* What follows the prefix on the first later line that starts with it, or "". */
const char *text_line_after(const char *text, const char *prefix);

/* What follows the last slash. */
const char *text_base_name(const char *path);

/* Reads digits in base 10 or 16 and moves the cursor past them. */
uint64_t text_number(const char **cursor, unsigned base);

/* The start of the next word after this one. */
const char *text_next_word(const char *text);

#endif
