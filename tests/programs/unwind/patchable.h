/* What patchable.c offers to switching.c. */
#ifndef TESTS_PROGRAMS_UNWIND_PATCHABLE_H
#define TESTS_PROGRAMS_UNWIND_PATCHABLE_H

#include <stdint.h>

/* outer(1, 2, 3, 4, 5, 0.5) makes PATCHABLE_CALLS calls, its own among them. */
enum { PATCHABLE_FUNCTIONS = 2, PATCHABLE_CALLS = 21, PATCHABLE_ANSWER = 235 };

struct patchable {
    long (*outer)(long, long, long, long, long, double);
    long (*inner)(long, double);
    const uintptr_t *sites, *sites_end;
    const char *start, *end;
};

extern const struct patchable patchable;

#endif
