/* Writes the log. */
#include "daemon/base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "lib/base/clock.h"

enum { MAX_LINE_SIZE = 2560, PEER_LINES_A_MINUTE = 100 };

__attribute__((format(printf, 1, 0))) static void write_line(const char *format, va_list arguments)
{
    /* Nothing is allocated, since running out of memory is one of the things to report. */
    char text[MAX_LINE_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    for (unsigned char *next = (unsigned char *)text; *next; next++) {
        if (next[0] == 0xc2 && next[1] >= 0x80 && next[1] < 0xa0)
            next[0] = next[1] = '?';
        else if (*next < ' ' || *next == 0x7f)
            *next = '?';
    }
    fprintf(stderr, "gprofd: %s\n", text);
}

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void log_peer(const char *format, ...)
{
    static atomic_int_fast64_t minute, lines;
    int64_t now = monotonic_ns() / MINUTE;
    if (atomic_exchange(&minute, now) != now) {
        long left_out = atomic_exchange(&lines, 0) - PEER_LINES_A_MINUTE;
        if (left_out > 0)
            log_line("%ld more lines about peers were left out", left_out);
    }
    if (lines++ >= PEER_LINES_A_MINUTE)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}
