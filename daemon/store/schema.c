/* The schema. A released step never changes: append another. */
#include "daemon/store/schema.h"

#include <stdio.h>

/* Columns are those of daemon/store/rows.h. */
static const char *const migrations[] = {
    "CREATE TABLE progress (parcel INTEGER, run INTEGER, row INTEGER);"
    "INSERT INTO progress VALUES (0, 0, 0);"

    "CREATE TABLE runs (id INTEGER PRIMARY KEY, token BLOB, owner INTEGER, name BLOB, labels BLOB,"
    "  joined INTEGER, started_ns INTEGER, seen_ns INTEGER, reset_ns INTEGER, cpu_ns INTEGER,"
    "  functions BLOB, trimmed_ns INTEGER DEFAULT 0);"

    "CREATE TABLE settings (run INTEGER, operation INTEGER, value INTEGER, generation INTEGER,"
    "  PRIMARY KEY (run, operation)) WITHOUT ROWID;"

    "CREATE TABLE streams (id INTEGER PRIMARY KEY, run INTEGER, wire_id BLOB, pid INTEGER,"
    "  executable BLOB, first INTEGER, ended INTEGER, finished INTEGER, seen_ns INTEGER,"
    "  cpu_ns INTEGER, batch INTEGER, generation INTEGER);"
    "CREATE INDEX streams_by_run ON streams (run);"

    "CREATE TABLE threads (id INTEGER PRIMARY KEY, run INTEGER, stream INTEGER, wire_id INTEGER,"
    "  pid INTEGER, tid INTEGER, name BLOB, executable BLOB, started_ns INTEGER, ended_ns INTEGER);"
    "CREATE INDEX threads_by_run ON threads (run, ended_ns);"

    "CREATE TABLE catalogs (id INTEGER PRIMARY KEY, run INTEGER, open INTEGER, bytes INTEGER);"
    "CREATE INDEX catalogs_by_run ON catalogs (run);"

    "CREATE TABLE chunks (id INTEGER PRIMARY KEY, catalog INTEGER, data BLOB);"
    "CREATE INDEX chunks_by_catalog ON chunks (catalog);"

    "CREATE TABLE modules (catalog INTEGER, key BLOB, PRIMARY KEY (catalog, key)) WITHOUT ROWID;"

    "CREATE TABLE slices (id INTEGER PRIMARY KEY, catalog INTEGER, tier INTEGER, from_ns INTEGER,"
    "  to_ns INTEGER, cpu_ns INTEGER, data BLOB);"
    "CREATE INDEX slices_by_catalog ON slices (catalog, to_ns, from_ns, cpu_ns);"
    "CREATE INDEX slices_by_tier ON slices (tier, to_ns);",

    "ALTER TABLE progress ADD lost_ns INTEGER DEFAULT 0;"
    "ALTER TABLE runs ADD lost_ns INTEGER DEFAULT 0;"
    "ALTER TABLE threads ADD title BLOB;"

    /* This leaves runs.functions unused. Older releases of SQLite cannot drop a column. */
    "CREATE TABLE run_settings (run INTEGER, name BLOB, value INTEGER, generation INTEGER,"
    "  text BLOB, PRIMARY KEY (run, name)) WITHOUT ROWID;"
    "INSERT INTO run_settings SELECT run, CAST(CASE operation WHEN 2 THEN 'pause'"
    "  WHEN 3 THEN 'rate' WHEN 4 THEN 'wall' WHEN 5 THEN 'count' ELSE 'detach' END AS BLOB),"
    "  value, generation, CASE operation WHEN 5 THEN functions END"
    "  FROM settings JOIN runs ON id = run WHERE operation BETWEEN 2 AND 6;"
    "DROP TABLE settings;",
};

int64_t schema_version(void)
{
    return LENGTH_OF(migrations);
}

bool schema_migrate(struct db *db, int64_t from_version, struct error *error)
{
    char set_version[64];
    snprintf(set_version, sizeof set_version, "PRAGMA user_version = %zu", LENGTH_OF(migrations));
    db_begin(db);
    for (int64_t version = from_version; version < schema_version(); version++)
        db_script(db, migrations[version]);
    db_script(db, set_version);
    return db_commit(db, error);
}
