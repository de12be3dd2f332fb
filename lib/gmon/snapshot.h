/* Turns a named profile into a gmon.out that stock gprof reads. */
#ifndef LIB_GMON_SNAPSHOT_H
#define LIB_GMON_SNAPSHOT_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/profile/profile.h"

/* What a snapshot holds, of the profile's metric. */
struct snapshot_summary {
    uint64_t inside_ns;
    uint64_t outside_ns;   /* in other modules, or in code that has no symbol */
    uint64_t profiler_ns;  /* in the agent, as in its hook */
    uint64_t unsampled_ns; /* in no known place */
    uint64_t calls;
    uint64_t calls_from_outside; /* which gprof shows as the module's start-up code's */
    bool has_clones;             /* stock gprof will give some of it to the wrong function */
};

/* The module that `wanted` names, by its path or the start of its file name. For NULL, the busiest
 * executable. */
bool snapshot_find_module(const struct profile *profile, const char *wanted, uint32_t *module,
                          struct error *error);

/* Appends a gmon.out of one module. The profile should have SYMBOLIZE_UNUSED. */
bool snapshot_write_module(const struct profile *profile, uint32_t module, struct buffer *out,
                           struct snapshot_summary *summary, struct error *error);

/* Appends a gmon.out of every function, at invented addresses, and the list of them for gprof -S.
 */
bool snapshot_write_all(const struct profile *profile, struct buffer *out, struct buffer *symbols,
                        struct snapshot_summary *summary, struct error *error);

#endif
