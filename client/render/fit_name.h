/* Fits a function's name into a column. */
#ifndef CLIENT_RENDER_FIT_NAME_H
#define CLIENT_RENDER_FIT_NAME_H

#include "lib/base/buffer.h"

/* Appends the most telling form that fits, safe for a terminal, and returns the columns used. */
size_t fit_name(struct buffer *out, const char *name, size_t width);

#endif
