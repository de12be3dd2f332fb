/* The figures behind gprof's three reports, from a gmon.out or from stacks, and their printers.
 *
 * Start from a zeroed report with `options` set, fill it with one of report_from_gmon and
 * report_from_profile, then print it. */
#ifndef LIB_REPORT_REPORT_H
#define LIB_REPORT_REPORT_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/pool.h"
#include "lib/report/options.h"

/* A function, a source line when reporting by line, or a cycle as a whole. Times are in ticks. */
struct report_row {
    const char *name;
    const char *symbol; /* as the linker knows it */
    const char *file;   /* "" when unknown */
    uint32_t line;
    uint64_t address;
    bool local;
    bool entry;          /* a function, or the line at which one is entered */
    bool counted;        /* no calls means that it was never called */
    bool partly_counted; /* so it has no time per call */
    uint8_t named;       /* by part, a bit for each symspec that includes it */
    uint8_t barred;      /* the same for those that exclude it */

    double self;
    double children;
    uint64_t calls;
    uint64_t recursive_calls; /* for a cycle, the calls between its members */

    /* In the call graph, where symspecs may leave out some time. */
    double graph_self;
    double graph_children;
    double share; /* the part of its time that counts */
    bool shown;
    uint32_t index;

    /* Lists of arcs, newest first, and of a cycle's members. NO_ID ends them. */
    uint32_t first_caller;
    uint32_t first_callee;
    uint32_t next_member; /* for a cycle, its first */
    uint32_t group;       /* the row of its cycle, or else its own */
};

struct report_arc {
    struct report_arc_key {
        uint32_t caller;
        uint32_t callee;
    } key;
    uint64_t count;
    double self;
    double children;
    uint32_t next_caller; /* of the same callee */
    uint32_t next_callee; /* of the same caller */
};

/* How often a basic block ran. */
struct report_block {
    uint32_t row;
    const char *file;
    uint32_t line;
    uint64_t address;
    uint64_t count;
};

struct report {
    const struct report_options *options;
    struct pool texts; /* owns the texts of rows, blocks and notes */
    ARRAY(struct report_row) rows;
    size_t first_cycle; /* rows from here on are cycles */
    TABLE(struct report_arc) arcs;
    ARRAY(struct report_block) blocks;
    ARRAY(uint32_t) callees_first; /* every row but the cycles, with a cycle's members together */
    ARRAY(const char *) notes;     /* for standard error */
    uint8_t narrowed;              /* by part, a bit if a symspec includes some row */

    bool measured; /* from stacks, not spread by call counts */
    double ticks_per_second;
    double sample_seconds;
    uint64_t bin_bytes;
    double flat_total;
    double graph_total;
    bool sampled; /* there was at least one sample */
    bool failed;  /* out of memory: check once, after building */
};

#define AUTO_REPORT __attribute__((cleanup(report_free)))

/* Appends the parts that the options ask for. Source files are read from disk. */
bool report_print(struct report *report, struct buffer *out, struct error *error);

void report_free(struct report *report);

/* The rest is for the files of this folder. */

/* The report's own copy, or "" when out of memory. */
const char *report_text(struct report *report, const char *text);

/* Copies the texts and sets the lists empty. NO_ID when out of memory. */
uint32_t report_add_row(struct report *report, struct report_row row);

/* Finds or adds an arc, and adds `count` to it and to its callee. NULL when out of memory. */
struct report_arc *report_add_calls(struct report *report, uint32_t caller, uint32_t callee,
                                    uint64_t count);

void report_note(struct report *report, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sets `named`, `barred` and `narrowed`. Call it once the rows are there. */
void report_match_symspecs(struct report *report);

/* Whether the symspecs, by themselves, let a row into a part. */
bool report_wants(const struct report *report, const struct report_row *row, enum report_part part);

/* Adds a row for each cycle, and sets `group` and `callees_first`. Call it once the arcs are there.
 */
void report_find_cycles(struct report *report);

/* Decides from callers to callees which rows the graph shows, and the `share` of each. */
void report_choose_graph(struct report *report);

/* Spreads each function's time over its callers in proportion to their calls. */
void report_propagate(struct report *report);

static inline bool report_is_cycle(const struct report *report, const struct report_row *row)
{
    return (size_t)(row - report->rows.items) >= report->first_cycle;
}

/* Whether an arc stays within a function or a cycle. */
static inline bool report_is_internal(const struct report *report, const struct report_arc *arc)
{
    return report->rows.items[arc->key.caller].group == report->rows.items[arc->key.callee].group;
}

#endif
