/* A thin layer over SQLite. */
#include "daemon/store/db.h"

#include <stdio.h>

enum { BUSY_MILLISECONDS = 2000 };

void db_fail(struct db *db, int code)
{
    if (db->failure || code == SQLITE_OK)
        return;
    db->failure = code;
    int cause =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(db->handle) : 0;
    snprintf(db->reason, sizeof db->reason, "%s", cause ? strerror(cause) : sqlite3_errstr(code));
}

void db_open(struct db *db, const char *path, int flags, const char *vfs)
{
    *db = (struct db){0};
    db_fail(db, sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, vfs));
    if (db->failure)
        return;
    sqlite3_busy_timeout(db->handle, BUSY_MILLISECONDS);
    /* A store that is refused or damaged must stay as it is, so checkpoints are asked for. */
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

void db_close(struct db *db)
{
    ARRAY_EACH (statement, &db->statements)
        sqlite3_finalize(statement->prepared);
    table_free(&db->statements);
    sqlite3_close(db->handle);
    db->handle = NULL;
}

void db_script(struct db *db, const char *sql)
{
    if (!db->failure)
        db_fail(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static int bind(sqlite3_stmt *rows, int index, const struct db_value *value)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): the SQL has one parameter for each value. */
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(rows, index, value->number);
    return sqlite3_bind_blob64(rows, index, value->size ? value->bytes : "", value->size,
                               SQLITE_STATIC);
}

sqlite3_stmt *db_query(struct db *db, const char *sql, const struct db_value *values)
{
    struct db_statement *statement = db->failure ? NULL : TABLE_INTERN(&db->statements, &sql);
    if (!statement) {
        db_fail(db, SQLITE_NOMEM);
        return NULL;
    }
    if (statement->prepared)
        sqlite3_reset(statement->prepared);
    else
        db_fail(db, sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                       &statement->prepared, NULL));
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement->prepared); i++)
        db_fail(db, bind(statement->prepared, i, &values[i]));
    return statement->prepared;
}

bool db_next(struct db *db, sqlite3_stmt *rows)
{
    int result = db->failure ? SQLITE_DONE : sqlite3_step(rows);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        db_fail(db, result);
    return result == SQLITE_ROW;
}

void db_run(struct db *db, const char *sql, const struct db_value *values)
{
    db_number(db, sql, values);
}

int64_t db_number(struct db *db, const char *sql, const struct db_value *values)
{
    sqlite3_stmt *rows = db_query(db, sql, values);
    int64_t number = db_next(db, rows) ? sqlite3_column_int64(rows, 0) : 0;
    sqlite3_reset(rows);
    return number;
}

struct bytes db_bytes(struct db *db, sqlite3_stmt *rows, int column)
{
    const char *data = sqlite3_column_blob(rows, column);
    if (!data && sqlite3_errcode(db->handle) == SQLITE_NOMEM)
        db_fail(db, SQLITE_NOMEM);
    return data ? (struct bytes){data, (size_t)sqlite3_column_bytes(rows, column)}
                : (struct bytes){"", 0};
}

const char *db_text(struct db *db, sqlite3_stmt *rows, int column)
{
    const char *text = (const char *)sqlite3_column_text(rows, column);
    if (!text && sqlite3_errcode(db->handle) == SQLITE_NOMEM)
        db_fail(db, SQLITE_NOMEM);
    return text ? text : "";
}

void db_copy(struct db *db, sqlite3_stmt *rows, int column, void *out, size_t size)
{
    struct bytes blob = db_bytes(db, rows, column);
    if (blob.size == size)
        memcpy(out, blob.data, size);
    else
        db_fail(db, SQLITE_CORRUPT);
}

void db_begin(struct db *db)
{
    db->failure = SQLITE_OK;
    if (!sqlite3_get_autocommit(db->handle))
        db_script(db, "ROLLBACK");
    DB_RUN(db, "BEGIN");
}

bool db_commit(struct db *db, struct error *error)
{
    ARRAY_EACH (statement, &db->statements)
        sqlite3_reset(statement->prepared);
    DB_RUN(db, "COMMIT");
    if (db->handle && !sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    return db_check(db, error);
}

bool db_check(const struct db *db, struct error *error)
{
    if (db->failure == SQLITE_NOMEM)
        return error_no_memory(error);
    bool damaged = db->failure == SQLITE_CORRUPT || db->failure == SQLITE_NOTADB;
    return !db->failure ||
           error_set(error, damaged ? ERROR_BAD_FILE : ERROR_FAILED, "%s", db->reason);
}
