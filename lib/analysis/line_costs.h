/* A profile by source line. It follows the profile's `metric`, and needs SYMBOLIZE_LINES. */
#ifndef LIB_ANALYSIS_LINE_COSTS_H
#define LIB_ANALYSIS_LINE_COSTS_H

#include "lib/profile/profile.h"

struct line_cost {
    struct line_key {
        uint32_t file;
        uint32_t line;
    } key;
    uint64_t self;
    uint64_t total; /* with what it calls; a sample counts once */
    uint64_t executions;
    uint64_t calls;    /* of the functions that start here, without direct recursion */
    uint32_t function; /* one of those, or NO_ID */
    bool has_executions;
    bool has_calls;
};

struct module_cost {
    uint32_t key;      /* its path */
    uint64_t unplaced; /* self time that is on no line */
    bool has_lines;
    bool executable;
};

struct line_costs {
    TABLE(struct line_cost) lines; /* some may have no cost at all */
    TABLE(struct module_cost) modules;
    uint64_t self; /* on lines or not */
    bool matched;  /* some function matched the pattern */
};

/* Fills a zeroed structure, and is false when out of memory. Free it either way.
 * Self time goes to the innermost inlined frame. With a pattern, which may be NULL, only the frames
 * of matching functions count, so what was inlined into one goes to the line that calls it. */
bool line_costs_build(struct line_costs *costs, const struct profile *profile, const char *pattern);
void line_costs_free(struct line_costs *costs);

#endif
