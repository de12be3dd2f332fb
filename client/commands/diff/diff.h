/* The parts of `diff` that work on its answer. */
#ifndef CLIENT_COMMANDS_DIFF_DIFF_H
#define CLIENT_COMMANDS_DIFF_DIFF_H

#include "client/render/page.h"

enum { EXIT_REGRESSION = 3, MAX_NAMED = 20 };

/* `targets` are BASE and NEW as they were typed. */
void lay_out_diff(struct page *page, const json_t *answer, char *const *targets);

struct gate {
    double percent; /* of calls; negative if they are not checked, like the next */
    double time_percent;
    long long min_calls;
    const char *functions; /* the glob that narrowed the answer, or NULL */
};

/* Names on stderr the functions whose calls grew too much, and counts them. It is an error if the
 * answer cannot show whether any did. */
bool gate_check(const struct gate *gate, const json_t *answer, char *const *targets,
                size_t *failures, struct error *error);

/* The same for the total and the functions whose time grew too much. */
bool time_gate_check(const struct gate *gate, const json_t *answer, char *const *targets,
                     size_t *failures, struct error *error);

/* For when only calls are checked: says so if time rose clearly. */
void time_gate_mention(const struct gate *gate, const json_t *answer);

/* It is an error if a side's history has a note of loss. `option` names the check. */
bool gate_check_whole(const json_t *side, const char *target, const char *option,
                      struct error *error);

#endif
