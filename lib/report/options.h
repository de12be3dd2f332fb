/* What a gprof command line asks for. Its texts belong to the caller. */
#ifndef LIB_REPORT_OPTIONS_H
#define LIB_REPORT_OPTIONS_H

#include <stdint.h>

#include "lib/base/array.h"

/* The parts of a report, in the order they are printed. Symspecs narrow each of them, and also the
 * functions whose time the call graph counts. */
enum report_part { PART_FLAT, PART_GRAPH, PART_COUNTS, PART_SOURCE, PART_TIME };

/* One of FUNCTION, FILE, LINE, FILE:FUNCTION and FILE:LINE. */
struct symspec {
    const char *text;
    enum report_part part;
    bool excludes;
};

struct report_options {
    bool prints[PART_TIME];
    ARRAY(struct symspec) symspecs;
    ARRAY(const char *) source_paths; /* each is folders with colons between them */
    bool brief;
    bool unused;
    bool no_static;
    bool by_line;
    bool mangled;
    bool full_paths;
    bool file_names;
    uint64_t min_count;
    uint64_t width;
    uint64_t top_lines;
};

#define REPORT_DEFAULTS ((struct report_options){.min_count = 1, .width = 80, .top_lines = 10})

#endif
