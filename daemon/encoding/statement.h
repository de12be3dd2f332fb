/* How a catalog says whose heap a series belongs to.
 *
 * An agent states all that its process holds, and then sends changes. Each statement replaces the
 * one before, so what is held at any moment is the sum of one statement's amounts up to then. Such
 * amounts merge as MERGE_LEVEL, and their series' `detail` is a text that begins with this. */
#ifndef DAEMON_ENCODING_STATEMENT_H
#define DAEMON_ENCODING_STATEMENT_H

#include <stdint.h>

/* Stored. A set of labels may follow it. */
struct statement_text {
    int64_t stream;    /* a stream_row's id */
    int64_t stated_ns; /* as in struct wire_heap, like the next three */
    int64_t watched_ns;
    uint32_t interval;
    uint32_t widest_interval;
    uint32_t pid;

    /* The thread that allocated, by its id on the wire. It may have ended long before a free. */
    uint32_t wire_thread;
};

#endif
