/* Says which functions are counted, so that a report can tell no calls from no count. Only the
 * sender uses this. */
#ifndef AGENT_SOURCES_COUNTS_COVERAGE_H
#define AGENT_SOURCES_COUNTS_COVERAGE_H

#include "common/code/obstacle.h"

struct coverage {
    unsigned counted;
    unsigned skipped;
    enum obstacle obstacle; /* the commonest */
};

/* After a commit, or at the start of a stream. Every batch from now on says the same. */
struct coverage coverage_renew(void);

/* Host thread, at the start of a stream. */
void coverage_start(void);
void coverage_free(void);

#endif
