/* Builds named profiles for tests, from stacks written as "main;parse;read". "outer+inner" is one
 * location at which inner is inlined, and "name@path" is a function of that module. */
#ifndef TESTS_UNIT_SUPPORT_SKETCH_H
#define TESTS_UNIT_SUPPORT_SKETCH_H

#include <jansson.h>

#include "lib/profile/profile.h"

#define SKETCH_PERIOD_NS UINT64_C(10000000)

/* Whose samples or calls they are. NULL is no thread or no labels. Labels are "a=1,b=2". */
struct owner {
    const char *thread;
    const char *labels;
    enum metric_id metric;
};

#define NOBODY ((struct owner){0})

/* It covers ten seconds. */
struct profile *sketch_new(void);

/* A thread gains the CPU time of its samples, three quarters of it as user time. */
void sketch_samples(struct profile *profile, struct owner owner, const char *stack, uint64_t count);
void sketch_calls(struct profile *profile, struct owner owner, const char *caller,
                  const char *callee, uint64_t count);
void sketch_block(struct profile *profile, struct owner owner, const char *function,
                  uint64_t count);

/* Has some of everything that a profile can hold. */
struct profile *sketch_random(uint64_t seed);

/* Applies a selection that is written as JSON with ' for ". */
void sketch_select(struct profile *profile, const char *selection);
json_t *sketch_json(const char *text);

/* The element of an answer's list that has this name, or NULL. */
const json_t *row_named(const json_t *answer, const char *list, const char *name);

bool has_note(const struct profile *profile, const char *part);

#endif
