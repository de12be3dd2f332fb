/* Ends a test program, saying why, when something that it relies on is not so. */
#ifndef TESTS_PROGRAMS_REQUIRE_H
#define TESTS_PROGRAMS_REQUIRE_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define REQUIRE(condition) require((condition), #condition, __FILE__, __LINE__)

static inline __attribute__((always_inline)) void require(bool holds, const char *text,
                                                          const char *file, int line)
{
    if (holds)
        return;
    dprintf(STDERR_FILENO, "%s:%d: %s is false (errno %d)\n", file, line, text, errno);
    _exit(1);
}

#endif
