/* Reads each kind of row from the store, and then from the parcels. */
#include "daemon/query/view.h"

#include "daemon/store/load.h"

bool view_open(struct view *view, struct store *store, const struct parcels *parcels,
               struct error *error)
{
    *view = (struct view){store, NULL, parcels->list.items, parcels->list.count};
    if (!store_borrow_reader(store, &view->db, error))
        return false;
    int64_t stored = view->db ? DB_NUMBER(view->db, "SELECT parcel FROM progress") : 0;
    while (view->parcel_count && view->parcels[0]->progress.parcel <= stored) {
        view->parcels++;
        view->parcel_count--;
    }
    return true;
}

bool view_close(struct view *view, struct error *error)
{
    return store_return_reader(view->store, view->db, error);
}

bool view_catalogs(struct view *view, int64_t run, struct ids *catalogs)
{
    struct db *db = view->db;
    sqlite3_stmt *rows =
        db ? DB_QUERY(db, "SELECT id FROM catalogs WHERE run = ? ORDER BY id", DB_INT(run)) : NULL;
    while (rows && db_next(db, rows)) {
        int64_t id = sqlite3_column_int64(rows, 0);
        if (!TABLE_INTERN(&catalogs->table, &id))
            return false;
    }
    for (size_t i = 0; i < view->parcel_count; i++)
        ARRAY_EACH (row, &view->parcels[i]->chunks)
            if (row->run == run && !TABLE_INTERN(&catalogs->table, &row->catalog))
                return false;
    return true;
}

bool view_chunks(struct view *view, int64_t catalog, chunk_visitor *visit, void *context)
{
    struct db *db = view->db;
    sqlite3_stmt *rows =
        db ? DB_QUERY(db, "SELECT data FROM chunks WHERE catalog = ? ORDER BY id", DB_INT(catalog))
           : NULL;
    while (rows && db_next(db, rows))
        if (!visit(context, db_bytes(db, rows, 0)))
            return false;
    for (size_t i = 0; i < view->parcel_count; i++)
        ARRAY_EACH (row, &view->parcels[i]->chunks)
            if (row->catalog == catalog && !visit(context, row->data))
                return false;
    return true;
}

static sqlite3_stmt *stored_slices(struct db *db, int64_t catalog, struct window window,
                                   bool with_data)
{
    const char *sql = with_data ? "SELECT from_ns, to_ns, cpu_ns, data FROM slices"
                                  " WHERE catalog = ? AND to_ns > ? AND to_ns <= ?"
                                : "SELECT from_ns, to_ns, cpu_ns FROM slices"
                                  " WHERE catalog = ? AND to_ns > ? AND to_ns <= ? ORDER BY to_ns";
    return db ? DB_QUERY(db, sql, DB_INT(catalog), DB_INT(window.from_ns), DB_INT(window.to_ns))
              : NULL;
}

bool view_slices(struct view *view, int64_t catalog, struct window window, bool with_data,
                 slice_visitor *visit, void *context)
{
    sqlite3_stmt *rows = stored_slices(view->db, catalog, window, with_data);
    while (rows && db_next(view->db, rows)) {
        struct slice_row row = {.catalog = catalog,
                                .from_ns = sqlite3_column_int64(rows, 0),
                                .to_ns = sqlite3_column_int64(rows, 1),
                                .cpu_ns = (uint64_t)sqlite3_column_int64(rows, 2)};
        if (with_data)
            row.data = db_bytes(view->db, rows, 3);
        if (!visit(context, &row))
            return false;
    }
    for (size_t i = 0; i < view->parcel_count; i++)
        ARRAY_EACH (row, &view->parcels[i]->slices)
            if (row->catalog == catalog && window_holds(window, row->to_ns) && !visit(context, row))
                return false;
    return true;
}

bool view_threads(struct view *view, int64_t run, struct window window, thread_visitor *visit,
                  void *context)
{
    struct db *db = view->db;
    sqlite3_stmt *rows =
        db ? DB_QUERY(db,
                      "SELECT * FROM threads WHERE run = ? AND ended_ns >= ? AND started_ns <= ?",
                      DB_INT(run), DB_INT(window.from_ns), DB_INT(window.to_ns))
           : NULL;
    while (rows && db_next(db, rows)) {
        struct thread_row row = store_thread_row(db, rows);
        if (!visit(context, &row))
            return false;
    }
    for (size_t i = 0; i < view->parcel_count; i++)
        ARRAY_EACH (row, &view->parcels[i]->threads)
            if (row->run == run && !visit(context, row))
                return false;
    return true;
}

int64_t view_next_slice_ns(struct view *view, int64_t catalog, int64_t ns)
{
    int64_t next_ns = FOREVER;
    sqlite3_stmt *rows = stored_slices(view->db, catalog, (struct window){ns, FOREVER}, false);
    if (rows && db_next(view->db, rows))
        next_ns = sqlite3_column_int64(rows, 0);
    for (size_t i = 0; i < view->parcel_count; i++)
        ARRAY_EACH (row, &view->parcels[i]->slices)
            if (row->catalog == catalog && row->to_ns > ns)
                next_ns = earlier(next_ns, row->from_ns);
    return next_ns;
}

int64_t view_trimmed_ns(struct view *view, int64_t run)
{
    return view->db ? DB_NUMBER(view->db, "SELECT trimmed_ns FROM runs WHERE id = ?", DB_INT(run))
                    : 0;
}
