/* Rolls slices up, one step of one catalog at a time. */
#include "daemon/store/rollup.h"

#include "daemon/base/limits.h"
#include "daemon/encoding/slice.h"
#include "daemon/store/load.h"
#include "daemon/store/write.h"

const struct rollup_tier rollup_tiers[TIER_COUNT] = {
    {0, SECOND},
    {11 * MINUTE, 10 * SECOND},
    {HOUR, MINUTE},
    {48 * HOUR, 10 * MINUTE},
};

int64_t rollup_width_ns(int64_t age_ns)
{
    int tier = TIER_COUNT - 1;
    while (tier && age_ns < rollup_tiers[tier].age_ns)
        tier--;
    return rollup_tiers[tier].width_ns;
}

struct rollup {
    struct slice sum;
    struct slice_row row; /* the size of its data is that of the slices so far */
    struct error error;
};

static bool add_slice(void *context, const struct slice_row *more)
{
    struct rollup *rollup = context;
    rollup->row.from_ns = earlier(rollup->row.from_ns, more->from_ns);
    rollup->row.to_ns = later(rollup->row.to_ns, more->to_ns);
    rollup->row.cpu_ns += more->cpu_ns;
    rollup->row.data.size += more->data.size;
    return slice_add_encoded(&rollup->sum, more->data.data, more->data.size, MAX_ANSWER_ENTRIES,
                             &rollup->error);
}

static void replace_slices(struct db *db, struct rollup *rollup, struct window step, int tier)
{
    struct slice_row row = rollup->row;
    AUTO_BUFFER struct buffer data = {0};
    slice_encode(&rollup->sum, &data);
    if (data.failed)
        db_fail(db, SQLITE_NOMEM);
    DB_RUN(db, "DELETE FROM slices WHERE catalog = ? AND to_ns > ? AND to_ns <= ?",
           DB_INT(row.catalog), DB_INT(step.from_ns), DB_INT(step.to_ns));
    DB_RUN(db, "UPDATE catalogs SET bytes = bytes - ? WHERE id = ?", DB_INT(row.data.size),
           DB_INT(row.catalog));
    row.data = (struct bytes){data.data, data.size};
    store_insert_slice(db, &row, tier);
}

/* If one is damaged, they all move up a tier unmerged, and queries report the damage. */
static void merge(struct db *db, int64_t catalog, struct window step, int tier)
{
    struct rollup rollup = {.row = {.catalog = catalog, .from_ns = FOREVER}};
    if (store_slices(db, catalog, step, true, add_slice, &rollup))
        replace_slices(db, &rollup, step, tier);
    else if (!strcmp(rollup.error.code, ERROR_NO_MEMORY))
        db_fail(db, SQLITE_NOMEM);
    else
        DB_RUN(db, "UPDATE slices SET tier = ? WHERE catalog = ? AND to_ns > ? AND to_ns <= ?",
               DB_INT(tier), DB_INT(catalog), DB_INT(step.from_ns), DB_INT(step.to_ns));
    slice_free(&rollup.sum);
}

/* The step of the next tier that holds a tier's oldest slice. False if the tier is empty. */
static bool oldest_step(struct db *db, int tier, int64_t *catalog, struct window *step)
{
    sqlite3_stmt *rows =
        DB_QUERY(db,
                 "SELECT catalog, to_ns, (SELECT reset_ns FROM runs JOIN catalogs"
                 "  ON runs.id = run WHERE catalogs.id = catalog)"
                 " FROM slices WHERE tier = ? AND to_ns > 0 ORDER BY to_ns LIMIT 1",
                 DB_INT(tier));
    if (!db_next(db, rows))
        return false;
    *catalog = sqlite3_column_int64(rows, 0);
    int64_t end_ns = earlier(sqlite3_column_int64(rows, 1), FOREVER / 2);
    /* Nothing merges across a reset, so the default window stays exact. */
    *step = step_beside(step_around(end_ns, rollup_tiers[tier + 1].width_ns), end_ns,
                        sqlite3_column_int64(rows, 2));
    sqlite3_reset(rows);
    return true;
}

bool rollup_step(struct db *db, int64_t now_ns, int64_t before_ns)
{
    for (int tier = 0; tier + 1 < TIER_COUNT; tier++) {
        int64_t catalog;
        struct window step;
        if (oldest_step(db, tier, &catalog, &step) &&
            step.to_ns <= earlier(now_ns - rollup_tiers[tier + 1].age_ns, before_ns)) {
            merge(db, catalog, step, tier + 1);
            return !db->failure;
        }
    }
    return false;
}

int64_t rollup_next_ns(struct db *db)
{
    int64_t next_ns = FOREVER;
    for (int tier = 0; tier + 1 < TIER_COUNT; tier++) {
        int64_t catalog;
        struct window step;
        if (oldest_step(db, tier, &catalog, &step))
            next_ns = earlier(next_ns, step.to_ns + rollup_tiers[tier + 1].age_ns);
    }
    return next_ns;
}
