/* Fills in an error. */
#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(struct error *error, const char *code, const char *format, ...)
{
    /* The arguments may point into the error itself, when a caller adds context. */
    struct error fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    snprintf(fresh.code, sizeof fresh.code, "%s", code);
    memcpy(error, &fresh, sizeof fresh);
}
