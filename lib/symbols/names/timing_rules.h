/* Which functions to time, as text. Each line is a rule: + or -, a glob of modules that may be
 * empty, a tab, and a glob of functions. The last rule that matches a function decides. */
#ifndef LIB_SYMBOLS_NAMES_TIMING_RULES_H
#define LIB_SYMBOLS_NAMES_TIMING_RULES_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct timing_rule {
    bool is_on;
    const char *module; /* both in `text` */
    const char *functions;
    struct buffer text;
};

#define AUTO_TIMING_RULE __attribute__((cleanup(timing_rule_free)))

/* Reads the next rule, and moves the cursor past it. False at the end, or if `text` has failed. */
bool timing_rules_next(const char **cursor, struct timing_rule *rule);
void timing_rule_free(struct timing_rule *rule);

/* Appends a rule. A glob with a tab or a newline is an ERROR_USAGE. */
bool timing_rules_add(struct buffer *rules, bool is_on, const char *module, const char *functions,
                      struct error *error);

/* Appends some rules, and drops those that no longer matter. The buffer may fail. */
void timing_rules_add_all(struct buffer *rules, const char *more);

/* Why a function of this linker's name cannot be timed, to follow "since", or NULL. */
const char *timing_refusal(const char *linker_name);

/* How far a name is from a glob that failed to match it: the lower the nearer. */
enum { NAME_IS_NOT_NEAR = 1000 };
unsigned name_distance(const char *glob, const char *name);

#endif
