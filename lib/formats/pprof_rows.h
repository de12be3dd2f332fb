/* A profile as the list of samples that pprof's format holds. */
#ifndef LIB_FORMATS_PPROF_ROWS_H
#define LIB_FORMATS_PPROF_ROWS_H

#include "lib/profile/profile.h"

enum pprof_row_shape {
    PPROF_ROW_STACK,    /* `place` is a stack */
    PPROF_ROW_CALL,     /* `function` was called from the location `place` */
    PPROF_ROW_OVERFLOW, /* `function`, if it is not NO_ID, under [overflow] */
};

struct pprof_row {
    enum pprof_row_shape shape;
    uint32_t place;
    uint32_t function; /* the leaf */
    uint32_t thread;
    uint32_t labels;
    uint32_t type; /* enum metric_id */
    uint64_t value;
    double share; /* of its type's total */
};

struct pprof_rows {
    ARRAY(struct pprof_row) list;
    bool has_type[METRIC_COUNT];
    bool thinned;
};

#define AUTO_PPROF_ROWS __attribute__((cleanup(pprof_rows_free)))

/* Fills a zeroed list. Direct recursion is left out of the calls, as in the flat profile. */
bool pprof_rows_gather(struct pprof_rows *rows, const struct profile *profile, bool every_metric);

/* Merges the lightest rows until at most `limit` are left, which must be at least 16. Each type
 * keeps its total. Both are false when out of memory. */
bool pprof_rows_thin(struct pprof_rows *rows, size_t limit);

void pprof_rows_free(struct pprof_rows *rows);

#endif
