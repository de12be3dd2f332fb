/* A remainder ends at REMAINDER_END_NS, where no window reaches, and lies in a tier of its own. Its
 * `from_ns` is the end of the last slice that it absorbed. */
#include "daemon/store/remainder.h"

#include "daemon/base/limits.h"
#include "daemon/encoding/slice.h"
#include "daemon/store/load.h"
#include "daemon/store/rollup.h"
#include "daemon/store/write.h"

struct absorption {
    struct db *db;
    struct slice sum;
};

/* What is damaged is left out, and queries then find that a statement lacks its beginning. */
static bool add_slice(void *context, const struct slice_row *row)
{
    struct absorption *absorption = context;
    struct error error;
    if (!slice_add_encoded(&absorption->sum, row->data.data, row->data.size, MAX_ANSWER_ENTRIES,
                           &error) &&
        !strcmp(error.code, ERROR_NO_MEMORY))
        db_fail(absorption->db, SQLITE_NOMEM);
    return true;
}

static void delete_remainder(struct db *db, int64_t catalog)
{
    DB_RUN(db,
           "UPDATE catalogs SET bytes = bytes - (SELECT total(length(data)) FROM slices"
           " WHERE catalog = ?1 AND to_ns = ?2) WHERE id = ?1",
           DB_INT(catalog), DB_INT(REMAINDER_END_NS));
    DB_RUN(db, "DELETE FROM slices WHERE catalog = ? AND to_ns = ?", DB_INT(catalog),
           DB_INT(REMAINDER_END_NS));
}

static void replace_remainder(struct db *db, struct slice_row row, struct slice *sum)
{
    AUTO_BUFFER struct buffer data = {0};
    slice_keep_only_levels(sum);
    slice_encode(sum, &data);
    if (data.failed)
        db_fail(db, SQLITE_NOMEM);
    delete_remainder(db, row.catalog);
    row.data = (struct bytes){data.data, data.size};
    store_insert_slice(db, &row, TIER_COUNT);
}

void remainder_absorb(struct db *db, int64_t catalog, int64_t slice)
{
    sqlite3_stmt *rows = DB_QUERY(db, "SELECT to_ns, data FROM slices WHERE id = ?", DB_INT(slice));
    if (!db_next(db, rows))
        return;
    struct slice_row old = {.to_ns = sqlite3_column_int64(rows, 0), .data = db_bytes(db, rows, 1)};
    struct absorption absorption = {.db = db};
    bool has_levels = slice_conditions(old.data.data, old.data.size).flags & CONDITION_HAS_LEVELS;
    if (has_levels) {
        store_slices(db, catalog, (struct window){REMAINDER_END_NS - 1, REMAINDER_END_NS}, true,
                     add_slice, &absorption);
        add_slice(&absorption, &old);
    }
    sqlite3_reset(rows);
    if (has_levels)
        replace_remainder(
            db,
            (struct slice_row){.catalog = catalog, .from_ns = old.to_ns, .to_ns = REMAINDER_END_NS},
            &absorption.sum);
    slice_free(&absorption.sum);
}

void remainders_expire(struct db *db)
{
    for (int64_t catalog;
         (catalog =
              DB_NUMBER(db,
                        "SELECT catalog FROM slices CROSS JOIN catalogs ON catalogs.id = catalog"
                        " CROSS JOIN runs ON runs.id = run"
                        " WHERE tier = ? AND from_ns < trimmed_ns - ?",
                        DB_INT(TIER_COUNT), DB_INT(STATEMENT_REACH_NS)));)
        delete_remainder(db, catalog);
}

void remainders_evict(struct db *db, int64_t run)
{
    DB_RUN(db,
           "DELETE FROM slices WHERE catalog IN (SELECT id FROM catalogs WHERE run = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM catalogs WHERE run = ?1 AND open)",
           DB_INT(run));
}
