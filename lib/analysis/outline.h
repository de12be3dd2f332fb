/* The tree that `graph --tree` shows: from the top down, or from the leaves up. */
#ifndef LIB_ANALYSIS_OUTLINE_H
#define LIB_ANALYSIS_OUTLINE_H

#include <jansson.h>

#include "lib/analysis/call_graph.h"
#include "lib/base/error.h"

/* One line. A function that calls itself directly stays on its line. */
struct branch {
    struct call_node_key key;
    uint64_t self; /* 0 below the roots of an inverted tree */
    uint64_t total;
    uint64_t weight; /* the same, but with gains and losses both counted as gains */
    bool recursive;
    uint32_t first_child; /* this and the next are ids plus one, in order of time */
    uint32_t next_sibling;
};

struct outline {
    TABLE(struct branch) branches; /* a parent's id is below its children's */
    uint32_t first_root;
    uint64_t total;
    uint64_t weight; /* the same, but with gains and losses both counted as gains */
    bool inverted;
    double min_percent;
    size_t pruned; /* how many branches have less, and are linked to nothing */
};

/* Fills a zeroed one, which AUTO_TABLE frees. Reads the request's "invert" and "min_percent". The
 * tree starts at the functions that its "function" matches, or else its "focus". */
bool outline_build(struct outline *outline, const struct profile *profile, const json_t *request,
                   struct error *error);

/* The branches that were not pruned, as a list in which a parent comes before its children. NULL
 * when out of memory. */
json_t *outline_json(const struct outline *outline, const struct profile *profile);

#endif
