/* The JSON that `--json` prints, made from a profile. The daemon and the client both call these:
 *
 *     selection_from_json -> symbolize with (answer->detail | selection.detail)
 *                         -> selection_apply -> answer->build
 *
 * Each function that returns JSON gives a new reference, or NULL and an error. The profile's notes
 * are in it as "notes". */
#ifndef LIB_ANALYSIS_ANSWERS_H
#define LIB_ANALYSIS_ANSWERS_H

#include <jansson.h>

#include "lib/base/error.h"
#include "lib/profile/profile.h"

/* For json_dump*: enough digits for nanoseconds, and none of a double's noise. */
#define ANSWER_PRECISION JSON_REAL_PRECISION(15)

/* What flat takes as "sort" and "by". The first of each is the default. */
#define FLAT_SORTS "self|total|calls"
#define FLAT_GROUPINGS "function|module"

/* Takes the glob twice. */
#define NO_SUCH_FUNCTION                                                                           \
    "no function that was recorded here matches \"%s\". A pattern must match a whole name, "       \
    "so try '*%s*'; an inlined function needs --inline"

struct answer {
    const char *name; /* the request's command */
    unsigned detail;  /* enum symbolize_detail */
    json_t *(*build)(const struct profile *profile, const json_t *request, struct error *error);
};

/* NULL for a command that is not answered from one profile. */
const struct answer *answer_find(const char *name);

json_t *answer_flat(const struct profile *profile, const json_t *request, struct error *error);
json_t *answer_graph(const struct profile *profile, const json_t *request, struct error *error);
json_t *answer_latency(const struct profile *profile, const json_t *request, struct error *error);
json_t *answer_threads(const struct profile *profile, const json_t *request, struct error *error);
json_t *answer_symbols(const struct profile *profile, const json_t *request, struct error *error);
json_t *answer_annotate(const struct profile *profile, const json_t *request, struct error *error);
json_t *answer_timeline(const struct profile *profile, const json_t *request, struct error *error);

/* What every answer opens with: name, metric, from, to, totals, losses and notes. NULL when out of
 * memory. */
json_t *answer_summary(const struct profile *profile);

enum diff_side { DIFF_BASE, DIFF_NEW, DIFF_SIDES };

/* The ordinary request, with a target and a selection, that gives one side of a diff request. */
json_t *diff_side_request(const json_t *request, enum diff_side side, struct error *error);

/* Compares the profiles of those two. `request` is the diff's own. */
json_t *answer_diff(const struct profile *base, const struct profile *new, const json_t *request,
                    struct error *error);

/* The part of that on timed functions, or on those that match `only`. NULL when out of memory. */
json_t *latency_changes(const struct profile *base, const struct profile *new, const char *only);

#endif
