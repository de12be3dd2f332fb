/* One SQLite connection, with its prepared statements. One thread uses it at a time.
 * A failure sets `failure` and makes later calls do nothing: check once, with db_commit. */
#ifndef DAEMON_STORE_DB_H
#define DAEMON_STORE_DB_H

#include <sqlite3.h>

#include "daemon/store/rows.h"
#include "lib/base/error.h"

struct db_statement {
    const char *key; /* the SQL, by its address */
    sqlite3_stmt *prepared;
};

struct db {
    sqlite3 *handle;
    TABLE(struct db_statement) statements;
    int failure; /* an SQLite result code */
    char reason[128];
};

struct db_value {
    int type;
    int64_t number;
    const void *bytes;
    size_t size;
};

/* Texts are the program's own bytes, so they are stored as blobs. */
#define DB_INT(value)                                                                              \
    {                                                                                              \
        .type = SQLITE_INTEGER, .number = (int64_t)(value)                                         \
    }
#define DB_BLOB(data, length)                                                                      \
    {                                                                                              \
        .type = SQLITE_BLOB, .bytes = (data), .size = (length)                                     \
    }
#define DB_TEXT(text) DB_BLOB(text, strlen(text))

#define DB_VALUES(...) ((const struct db_value[]){{0}, __VA_ARGS__})

/* `sql` is a string literal, followed by a value for each parameter. */
#define DB_RUN(db, sql, ...) db_run(db, sql, DB_VALUES(__VA_ARGS__))
#define DB_NUMBER(db, sql, ...) db_number(db, sql, DB_VALUES(__VA_ARGS__))
#define DB_QUERY(db, sql, ...) db_query(db, sql, DB_VALUES(__VA_ARGS__))

/* `vfs` may be NULL. The caller closes it whatever happens. */
void db_open(struct db *db, const char *path, int flags, const char *vfs);
void db_close(struct db *db);

void db_fail(struct db *db, int code);

/* Any number of statements, with no parameters. */
void db_script(struct db *db, const char *sql);

void db_run(struct db *db, const char *sql, const struct db_value *values);

/* The first column of the first row, or 0. */
int64_t db_number(struct db *db, const char *sql, const struct db_value *values);

/* For db_next. Good until the same SQL is run again, or the transaction ends. */
sqlite3_stmt *db_query(struct db *db, const char *sql, const struct db_value *values);
bool db_next(struct db *db, sqlite3_stmt *rows);

/* Good until the next row. A text ends with a NUL, and neither is ever NULL. */
struct bytes db_bytes(struct db *db, sqlite3_stmt *rows, int column);
const char *db_text(struct db *db, sqlite3_stmt *rows, int column);

/* Fills `out` from a blob of exactly that size. */
void db_copy(struct db *db, sqlite3_stmt *rows, int column, void *out, size_t size);

/* Forgets an earlier failure. */
void db_begin(struct db *db);

/* Rolls back if anything has failed. Damage is an ERROR_BAD_FILE. */
bool db_commit(struct db *db, struct error *error);

/* True if nothing has failed. */
bool db_check(const struct db *db, struct error *error);

#endif
