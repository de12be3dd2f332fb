/* Seeded profiles with recursion, inlining, threads, labels, calls and uneven sample times. */
#ifndef TESTS_UNIT_FORMATS_RANDOM_PROFILE_H
#define TESTS_UNIT_FORMATS_RANDOM_PROFILE_H

#include "lib/profile/profile.h"

struct profile_shape {
    unsigned seed;
    unsigned functions; /* named f0, f1... */
    unsigned samples;
    unsigned max_depth;
};

/* The second of its three modules is the executable. The caller frees it. */
struct profile *random_profile(struct profile_shape shape);

#endif
