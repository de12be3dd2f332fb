/* Merges slices into coarser ones as they age. A slice's tier says how often that has happened. */
#ifndef DAEMON_STORE_ROLLUP_H
#define DAEMON_STORE_ROLLUP_H

#include "daemon/store/db.h"

enum { TIER_COUNT = 4 };

/* A step enters a tier once the whole of it is this old. Each width divides the next. */
struct rollup_tier {
    int64_t age_ns;
    int64_t width_ns;
};

extern const struct rollup_tier rollup_tiers[TIER_COUNT];

/* Makes one merged slice from those that end before `before_ns`. False if none is due. */
bool rollup_step(struct db *db, int64_t now_ns, int64_t before_ns);

/* When the next is due, or FOREVER. */
int64_t rollup_next_ns(struct db *db);

/* The widest that a slice of this age may be. Any thread may call. */
int64_t rollup_width_ns(int64_t age_ns);

#endif
