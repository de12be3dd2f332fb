/* A failure on its way to the one place that reports it. */
#ifndef LIB_BASE_ERROR_H
#define LIB_BASE_ERROR_H

#include <stdbool.h>

/* The control protocol's codes. gprofctl exits 2 for ERROR_USAGE and 1 for the rest. */
#define ERROR_USAGE "usage"
#define ERROR_NOT_FOUND "not_found"
#define ERROR_AMBIGUOUS "ambiguous"
#define ERROR_DENIED "denied"
#define ERROR_NO_DATA "no_data"
#define ERROR_BAD_FILE "bad_file"
#define ERROR_LIMIT "limit"
#define ERROR_NO_MEMORY "no_memory"
#define ERROR_FAILED "failed"

struct error {
    char code[24];
    char message[2048]; /* may quote untrusted bytes, so escape it for display */
};

void error_format(struct error *error, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline bool error_false(void)
{
    return false;
}

/* Both fill in the error and are false, for `return error_set(...)`. They are macros so that the
 * static analyzer sees that too. */
#define error_set(error, code, ...) (error_format(error, code, __VA_ARGS__), error_false())
#define error_no_memory(error) error_set(error, ERROR_NO_MEMORY, "out of memory")

#endif
