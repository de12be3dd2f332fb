/* Turns SQL's rows back into ours. */
#include "daemon/store/load.h"

#include <stdio.h>

/* One that a later release stored is left where it is. */
static void load_settings(struct db *db, struct parcel *parcel, struct run_row *run)
{
    sqlite3_stmt *rows =
        DB_QUERY(db, "SELECT name, value, generation, text FROM run_settings WHERE run = ?",
                 DB_INT(run->id));
    while (db_next(db, rows)) {
        enum setting_id id = setting_with_name(db_text(db, rows, 0));
        if (id == SETTING_LIMIT)
            continue;
        run->settings[id] =
            (struct run_setting){(uint32_t)sqlite3_column_int64(rows, 1),
                                 (uint32_t)sqlite3_column_int64(rows, 2), db_text(db, rows, 3)};
        if (!parcel_keep_text(parcel, &run->settings[id].text))
            db_fail(db, SQLITE_NOMEM);
    }
}

static void load_runs(struct db *db, struct parcel *parcel)
{
    sqlite3_stmt *rows = DB_QUERY(db, "SELECT * FROM runs ORDER BY id");
    while (db_next(db, rows)) {
        struct run_row row = {
            .id = sqlite3_column_int64(rows, 0),
            .owner = (uid_t)sqlite3_column_int64(rows, 2),
            .name = db_text(db, rows, 3),
            .labels = db_bytes(db, rows, 4),
            .joined = sqlite3_column_int(rows, 5),
            .started_ns = sqlite3_column_int64(rows, 6),
            .seen_ns = sqlite3_column_int64(rows, 7),
            .reset_ns = sqlite3_column_int64(rows, 8),
            .cpu_ns = (uint64_t)sqlite3_column_int64(rows, 9),
            .lost_ns = sqlite3_column_int64(rows, 12),
        };
        db_copy(db, rows, 1, &row.token, sizeof row.token);
        load_settings(db, parcel, &row);
        if (!parcel_add_run(parcel, row))
            db_fail(db, SQLITE_NOMEM);
    }
}

static void load_streams(struct db *db, struct parcel *parcel)
{
    sqlite3_stmt *rows = DB_QUERY(db, "SELECT * FROM streams ORDER BY id");
    while (db_next(db, rows)) {
        struct stream_row row = {
            .id = sqlite3_column_int64(rows, 0),
            .run = sqlite3_column_int64(rows, 1),
            .pid = (uint32_t)sqlite3_column_int64(rows, 3),
            .executable = db_text(db, rows, 4),
            .first = sqlite3_column_int(rows, 5),
            .ended = sqlite3_column_int(rows, 6),
            .finished = sqlite3_column_int(rows, 7),
            .seen_ns = sqlite3_column_int64(rows, 8),
            .cpu_ns = (uint64_t)sqlite3_column_int64(rows, 9),
            .batch = (uint64_t)sqlite3_column_int64(rows, 10),
            .generation = (uint32_t)sqlite3_column_int64(rows, 11),
        };
        db_copy(db, rows, 2, &row.wire_id, sizeof row.wire_id);
        if (!parcel_add_stream(parcel, row))
            db_fail(db, SQLITE_NOMEM);
    }
}

struct thread_row store_thread_row(struct db *db, sqlite3_stmt *rows)
{
    struct thread_row row = {
        .id = sqlite3_column_int64(rows, 0),
        .run = sqlite3_column_int64(rows, 1),
        .stream = sqlite3_column_int64(rows, 2),
        .wire_id = (uint32_t)sqlite3_column_int64(rows, 3),
        .pid = (uint32_t)sqlite3_column_int64(rows, 4),
        .tid = (uint32_t)sqlite3_column_int64(rows, 5),
        .executable = db_text(db, rows, 7),
        .started_ns = sqlite3_column_int64(rows, 8),
        .ended_ns = sqlite3_column_int64(rows, 9),
        .title = db_text(db, rows, 10),
    };
    snprintf(row.name, sizeof row.name, "%s", db_text(db, rows, 6));
    return row;
}

bool store_slices(struct db *db, int64_t catalog, struct window window, bool with_data,
                  slice_visitor *visit, void *context)
{
    const char *sql = with_data ? "SELECT from_ns, to_ns, cpu_ns, data FROM slices"
                                  " WHERE catalog = ? AND to_ns > ? AND to_ns <= ? ORDER BY to_ns"
                                : "SELECT from_ns, to_ns, cpu_ns FROM slices"
                                  " WHERE catalog = ? AND to_ns > ? AND to_ns <= ? ORDER BY to_ns";
    sqlite3_stmt *rows =
        DB_QUERY(db, sql, DB_INT(catalog), DB_INT(window.from_ns), DB_INT(window.to_ns));
    while (db_next(db, rows)) {
        struct slice_row row = {.catalog = catalog,
                                .from_ns = sqlite3_column_int64(rows, 0),
                                .to_ns = sqlite3_column_int64(rows, 1),
                                .cpu_ns = (uint64_t)sqlite3_column_int64(rows, 2)};
        if (with_data)
            row.data = db_bytes(db, rows, 3);
        if (!visit(context, &row))
            return false;
    }
    return true;
}

int64_t store_last_slice_ns(struct db *db, int64_t catalog, int64_t ns)
{
    return DB_NUMBER(db, "SELECT max(to_ns) FROM slices WHERE catalog = ? AND to_ns <= ?",
                     DB_INT(catalog), DB_INT(ns));
}

static void load_threads(struct db *db, struct parcel *parcel)
{
    sqlite3_stmt *rows = DB_QUERY(
        db, "SELECT * FROM threads WHERE run IN (SELECT id FROM runs) AND ended_ns = ? ORDER BY id",
        DB_INT(FOREVER));
    while (db_next(db, rows))
        if (!parcel_add_thread(parcel, store_thread_row(db, rows)))
            db_fail(db, SQLITE_NOMEM);
}

static void load_progress(struct db *db, struct progress *progress)
{
    sqlite3_stmt *rows = DB_QUERY(db, "SELECT parcel, run, row, lost_ns FROM progress");
    if (db_next(db, rows))
        *progress = (struct progress){sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                                      sqlite3_column_int64(rows, 2), sqlite3_column_int64(rows, 3)};
    else
        db_fail(db, SQLITE_CORRUPT);
}

/* The last daemon's catalogs went with its memory. */
static void close_catalogs(struct db *db, struct parcel *parcel)
{
    sqlite3_stmt *rows = DB_QUERY(db, "SELECT id FROM catalogs WHERE open");
    while (db_next(db, rows))
        if (!ARRAY_PUSH(&parcel->closed_catalogs, sqlite3_column_int64(rows, 0)))
            db_fail(db, SQLITE_NOMEM);
}

struct parcel *store_load(struct db *db, struct error *error)
{
    struct parcel *parcel = parcel_new();
    db_begin(db);
    if (parcel) {
        load_progress(db, &parcel->progress);
        load_runs(db, parcel);
        load_streams(db, parcel);
        load_threads(db, parcel);
        close_catalogs(db, parcel);
    } else {
        db_fail(db, SQLITE_NOMEM);
    }
    if (db_commit(db, error))
        return parcel;
    parcel_release(parcel);
    return NULL;
}
