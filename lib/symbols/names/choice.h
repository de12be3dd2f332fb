/* A choice of functions, as text: globs, one to a line. The empty choice is every function.
 * History keeps what was counted in this form, which is small however many functions match. */
#ifndef LIB_SYMBOLS_NAMES_CHOICE_H
#define LIB_SYMBOLS_NAMES_CHOICE_H

#include "lib/base/buffer.h"

/* Copies the next glob into `glob` and moves the cursor past it. False at the end, or if the buffer
 * has failed. */
bool choice_next(const char **cursor, struct buffer *glob);

/* `scratch` fails when out of memory. */
bool choice_holds(const char *choice, const char *name, struct buffer *scratch);

/* Adds the globs that `choice` lacks. Neither may stand for every function. */
void choice_add(struct buffer *choice, const char *more);

#endif
