/* Reads each kind of row from the store, and then from the parcels. */
#include "daemon/query/view.h"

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

bool view_has_module(struct view *view, int64_t catalog, const struct module_key *key)
{
    for (size_t i = 0; i < view->parcel_count; i++)
        ARRAY_EACH (row, &view->parcels[i]->modules)
            if (row->catalog == catalog && !memcmp(&row->key, key, sizeof *key))
                return true;
    return view->db &&
           DB_NUMBER(view->db, "SELECT count(*) FROM modules WHERE catalog = ? AND key = ?",
                     DB_INT(catalog), DB_BLOB(key, sizeof *key));
}

bool view_read_catalog(struct view *view, int64_t catalog, struct catalog_copy *copy,
                       struct error *error)
{
    struct db *db = view->db;
    sqlite3_stmt *rows =
        db ? DB_QUERY(db, "SELECT data FROM chunks WHERE catalog = ? ORDER BY id", DB_INT(catalog))
           : NULL;
    while (rows && db_next(db, rows)) {
        struct bytes data = db_bytes(db, rows, 0);
        if (!chunk_decode(copy, data.data, data.size, error))
            return false;
    }
    for (size_t i = 0; i < view->parcel_count; i++)
        ARRAY_EACH (row, &view->parcels[i]->chunks)
            if (row->catalog == catalog &&
                !chunk_decode(copy, row->data.data, row->data.size, error))
                return false;
    return true;
}

bool view_slices(struct view *view, int64_t catalog, struct window window, bool with_data,
                 slice_visitor *visit, void *context)
{
    if (view->db && !store_slices(view->db, catalog, window, with_data, visit, context))
        return false;
    for (size_t i = 0; i < view->parcel_count; i++)
        ARRAY_EACH (row, &view->parcels[i]->slices)
            if (row->catalog == catalog && window_holds(window, row->to_ns) && !visit(context, row))
                return false;
    return true;
}

void view_last_slice(struct view *view, int64_t catalog, int64_t ns, slice_visitor *visit,
                     void *context)
{
    int64_t last_ns = view->db ? store_last_slice_ns(view->db, catalog, ns) : 0;
    for (size_t i = 0; i < view->parcel_count; i++)
        ARRAY_EACH (row, &view->parcels[i]->slices)
            if (row->catalog == catalog && row->to_ns <= ns)
                last_ns = later(last_ns, row->to_ns);
    if (last_ns)
        view_slices(view, catalog, (struct window){last_ns - 1, last_ns}, true, visit, context);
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

static bool take_start(void *context, const struct slice_row *row)
{
    *(int64_t *)context = row->from_ns;
    return false;
}

int64_t view_next_slice_ns(struct view *view, int64_t catalog, int64_t ns)
{
    int64_t next_ns = FOREVER;
    if (view->db)
        store_slices(view->db, catalog, (struct window){ns, FOREVER}, false, take_start, &next_ns);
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
