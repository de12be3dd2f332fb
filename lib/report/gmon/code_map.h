/* Makes a report's rows from an executable's symbols, and says which row owns an address. */
#ifndef LIB_REPORT_GMON_CODE_MAP_H
#define LIB_REPORT_GMON_CODE_MAP_H

#include "lib/report/gmon/executable.h"

/* As in gprof, a stretch runs up to the next, so that padding belongs to the function before it. */
struct stretch {
    uint64_t address;
    uint32_t row;
    uint32_t entry_row; /* which is given the calls that arrive here */
    uint32_t symbol;
};

struct code_map {
    ARRAY(struct stretch) stretches;
    uint64_t end;
};

#define AUTO_CODE_MAP __attribute__((cleanup(array_cleanup)))

/* Fills a zeroed map. By line, only the functions that `gmon` mentions are split into lines, unless
 * the report lists the others too. */
bool code_map_build(struct code_map *map, struct report *report,
                    const struct executable *executable, const struct gmon *gmon,
                    struct error *error);

/* How many stretches start at or before an address. */
size_t code_map_rank(const struct code_map *map, uint64_t address);

/* NULL for an address outside them all. */
const struct stretch *code_map_find(const struct code_map *map, uint64_t address);

#endif
