/* Base64 with the standard alphabet and padding (RFC 4648). Both append to `out`. */
#ifndef LIB_BASE_BASE64_H
#define LIB_BASE_BASE64_H

#include "lib/base/buffer.h"

void base64_encode(struct buffer *out, const void *bytes, size_t size);

/* False if the text is not base64, or `out` has failed. */
bool base64_decode(struct buffer *out, const char *text, size_t length);

#endif
