/* Turns a parcel's rows into SQL. */
#include "daemon/store/write.h"

static void write_run(struct db *db, const struct run_row *row)
{
    DB_RUN(db,
           "INSERT INTO runs (id, token, owner, name, labels, joined, started_ns, seen_ns,"
           "  reset_ns, cpu_ns, lost_ns) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)"
           " ON CONFLICT (id) DO UPDATE SET labels = ?5, joined = ?6, started_ns = ?7,"
           "  seen_ns = ?8, reset_ns = ?9, cpu_ns = ?10, lost_ns = ?11",
           DB_INT(row->id), DB_BLOB(&row->token, sizeof row->token), DB_INT(row->owner),
           DB_TEXT(row->name), DB_BLOB(row->labels.data, row->labels.size), DB_INT(row->joined),
           DB_INT(row->started_ns), DB_INT(row->seen_ns), DB_INT(row->reset_ns),
           DB_INT(row->cpu_ns), DB_INT(row->lost_ns));
    for (enum setting_id id = 0; id < SETTING_LIMIT; id++) {
        const struct run_setting *setting = &row->settings[id];
        if (setting->generation)
            DB_RUN(db, "REPLACE INTO run_settings VALUES (?, ?, ?, ?, ?)", DB_INT(row->id),
                   DB_TEXT(setting_types[id].name), DB_INT(setting->value),
                   DB_INT(setting->generation), DB_TEXT(setting_text(setting)));
    }
}

static void write_stream(struct db *db, const struct stream_row *row)
{
    DB_RUN(db,
           "INSERT INTO streams VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
           " ON CONFLICT (id) DO UPDATE SET pid = ?4, first = ?6, ended = ?7, finished = ?8,"
           "  seen_ns = ?9, cpu_ns = ?10, batch = ?11, generation = ?12",
           DB_INT(row->id), DB_INT(row->run), DB_BLOB(&row->wire_id, sizeof row->wire_id),
           DB_INT(row->pid), DB_TEXT(row->executable), DB_INT(row->first), DB_INT(row->ended),
           DB_INT(row->finished), DB_INT(row->seen_ns), DB_INT(row->cpu_ns), DB_INT(row->batch),
           DB_INT(row->generation));
}

static void write_thread(struct db *db, const struct thread_row *row)
{
    DB_RUN(db, "REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", DB_INT(row->id),
           DB_INT(row->run), DB_INT(row->stream), DB_INT(row->wire_id), DB_INT(row->pid),
           DB_INT(row->tid), DB_TEXT(row->name), DB_TEXT(row->executable), DB_INT(row->started_ns),
           DB_INT(row->ended_ns), DB_TEXT(row->title));
}

static void write_chunk(struct db *db, const struct chunk_row *row)
{
    DB_RUN(db,
           "INSERT INTO catalogs VALUES (?1, ?2, 1, ?3)"
           " ON CONFLICT (id) DO UPDATE SET bytes = bytes + ?3",
           DB_INT(row->catalog), DB_INT(row->run), DB_INT(row->data.size + row->threads_size));
    DB_RUN(db, "INSERT INTO chunks (catalog, data) VALUES (?, ?)", DB_INT(row->catalog),
           DB_BLOB(row->data.data, row->data.size));
}

void store_insert_slice(struct db *db, const struct slice_row *row, int tier)
{
    DB_RUN(db, "INSERT INTO slices VALUES (NULL, ?, ?, ?, ?, ?, ?)", DB_INT(row->catalog),
           DB_INT(tier), DB_INT(row->from_ns), DB_INT(row->to_ns), DB_INT(row->cpu_ns),
           DB_BLOB(row->data.data, row->data.size));
    DB_RUN(db, "UPDATE catalogs SET bytes = bytes + ? WHERE id = ?", DB_INT(row->data.size),
           DB_INT(row->catalog));
}

void store_delete_catalog(struct db *db, int64_t catalog)
{
    DB_RUN(db, "DELETE FROM slices WHERE catalog = ?", DB_INT(catalog));
    DB_RUN(db, "DELETE FROM chunks WHERE catalog = ?", DB_INT(catalog));
    DB_RUN(db, "DELETE FROM modules WHERE catalog = ?", DB_INT(catalog));
    DB_RUN(db, "DELETE FROM catalogs WHERE id = ?", DB_INT(catalog));
}

static void delete_run(struct db *db, int64_t run)
{
    for (int64_t catalog;
         (catalog = DB_NUMBER(db, "SELECT id FROM catalogs WHERE run = ?", DB_INT(run)));)
        store_delete_catalog(db, catalog);
    DB_RUN(db, "DELETE FROM threads WHERE run = ?", DB_INT(run));
    DB_RUN(db, "DELETE FROM streams WHERE run = ?", DB_INT(run));
    DB_RUN(db, "DELETE FROM run_settings WHERE run = ?", DB_INT(run));
    DB_RUN(db, "DELETE FROM runs WHERE id = ?", DB_INT(run));
}

static void write_parcel(struct db *db, const struct parcel *parcel)
{
    ARRAY_EACH (row, &parcel->runs)
        write_run(db, row);
    ARRAY_EACH (row, &parcel->streams)
        write_stream(db, row);
    ARRAY_EACH (row, &parcel->threads)
        write_thread(db, row);
    ARRAY_EACH (row, &parcel->chunks)
        write_chunk(db, row);
    ARRAY_EACH (row, &parcel->modules)
        DB_RUN(db, "REPLACE INTO modules VALUES (?, ?)", DB_INT(row->catalog),
               DB_BLOB(&row->key, sizeof row->key));
    ARRAY_EACH (row, &parcel->slices)
        store_insert_slice(db, row, 0);
    ARRAY_EACH (catalog, &parcel->closed_catalogs)
        DB_RUN(db, "UPDATE catalogs SET open = 0 WHERE id = ?", DB_INT(*catalog));
    ARRAY_EACH (stream, &parcel->forgotten_streams)
        DB_RUN(db, "DELETE FROM streams WHERE id = ?", DB_INT(*stream));
    ARRAY_EACH (run, &parcel->forgotten_runs)
        delete_run(db, *run);
    DB_RUN(db, "UPDATE progress SET parcel = ?, run = ?, row = ?, lost_ns = ?",
           DB_INT(parcel->progress.parcel), DB_INT(parcel->progress.run),
           DB_INT(parcel->progress.row), DB_INT(parcel->progress.lost_ns));
}

bool store_write(struct db *db, const struct parcels *parcels, struct error *error)
{
    db_begin(db);
    int64_t stored = DB_NUMBER(db, "SELECT parcel FROM progress");
    ARRAY_EACH (parcel, &parcels->list)
        if ((*parcel)->progress.parcel > stored && !db->failure)
            write_parcel(db, *parcel);
    return db_commit(db, error);
}
