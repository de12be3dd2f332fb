/* Opens the store, or decides why not, and lends out connections to it. */
#include "daemon/store/store.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/base/file_id.h"
#include "daemon/base/log.h"
#include "daemon/store/schema.h"
#include "lib/base/cleanup.h"

#define STORE_NAME "history.db"

enum {
    VERSION_OFFSET = 60, /* of user_version in an SQLite file */
    PAGE_SIZE = 4096,
    MAX_LOG_SIZE = 4 << 20,
    MAX_CHECKED_SIZE = 32 << 20, /* a larger store's damage is found when it is read */
    MAX_IDLE_READERS = 8,
};

/* The files of one database. */
enum { MAIN_FILE };
static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};

struct store {
    char path[PATH_MAX];
    char aside_path[PATH_MAX];
    uint64_t log_size;
    const char *vfs;
    struct db writer;
    struct file_id files[LENGTH_OF(suffixes)]; /* set before `is_ready` */
    bool is_new; /* so there is nothing to read back, and making it can wait */
    atomic_bool is_ready;
    atomic_bool seems_damaged;

    pthread_mutex_t lock;
    struct db *readers[MAX_IDLE_READERS];
    size_t reader_count;
};

struct file_path {
    char text[PATH_MAX];
};

static struct file_path path_of(const struct store *store, size_t file)
{
    struct file_path path;
    snprintf(path.text, sizeof path.text, "%s%s", store->path, suffixes[file]);
    return path;
}

static bool has_left(const struct store *store, size_t file)
{
    return store->is_ready && file_has_left(store->files[file], path_of(store, file).text);
}

bool store_is_in_place(const struct store *store)
{
    for (size_t i = 0; i < LENGTH_OF(suffixes); i++)
        if (has_left(store, i))
            return false;
    return true;
}

uint64_t store_size(const struct store *store)
{
    uint64_t size = 0;
    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        struct stat status;
        if (stat(path_of(store, i).text, &status) == 0)
            size += (uint64_t)status.st_size;
    }
    return size;
}

static bool check_version(const struct store *store, int64_t version, struct error *error)
{
    if (version < 0)
        return error_set(error, ERROR_BAD_FILE, "its version is %lld", (long long)version);
    return version <= schema_version() ||
           error_set(error, ERROR_DENIED,
                     "%s was written by a newer gprofd (its version is %lld, and this one reads up "
                     "to %lld). Upgrade gprofd, or give it another --state-dir",
                     store->path, (long long)version, (long long)schema_version());
}

/* Looks before SQLite does, since even reading through SQLite makes files. */
static bool check_header(const struct store *store, struct error *error)
{
    static const char magic[] = "SQLite format 3";
    char header[VERSION_OFFSET + sizeof(uint32_t)];
    AUTO_CLOSE int fd = open(store->path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, header, sizeof header);
    if (size <= 0)
        return true;
    if ((size_t)size < sizeof header || memcmp(header, magic, sizeof magic) != 0)
        return error_set(error, ERROR_BAD_FILE, "it is not an SQLite file");
    uint32_t version;
    memcpy(&version, header + VERSION_OFFSET, sizeof version);
    return check_version(store, (int32_t)ntohl(version), error);
}

bool store_check_version(const char *state_dir, struct error *error)
{
    struct store store = {0};
    snprintf(store.path, sizeof store.path, "%s/" STORE_NAME, state_dir);
    return check_header(&store, error) || strcmp(error->code, ERROR_DENIED) != 0;
}

static void check_contents(struct store *store, int64_t version)
{
    struct db *db = &store->writer;
    bool has_progress = DB_NUMBER(db, "SELECT count(*) FROM sqlite_master WHERE name = 'progress'");
    if (version ? !has_progress : DB_NUMBER(db, "SELECT count(*) FROM sqlite_master") != 0)
        db_fail(db, SQLITE_CORRUPT);
    if (store_size(store) <= MAX_CHECKED_SIZE &&
        DB_NUMBER(db, "SELECT count(*) FROM pragma_quick_check WHERE quick_check <> 'ok'"))
        db_fail(db, SQLITE_CORRUPT);
}

/* With a write-ahead log, NORMAL syncs only at checkpoints: a power cut may undo the last commits,
 * and a killed daemon undoes none. */
static void configure(struct store *store, int64_t version)
{
    char sql[256];
    snprintf(sql, sizeof sql,
             "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = FAST;"
             "PRAGMA wal_autocheckpoint = %u; PRAGMA journal_size_limit = %u",
             (unsigned)(store->log_size / PAGE_SIZE + 1), (unsigned)store->log_size);
    db_script(&store->writer, sql);
    if (!version)
        db_script(&store->writer, "PRAGMA auto_vacuum = INCREMENTAL");
    db_script(&store->writer, "PRAGMA journal_mode = WAL");
}

static bool connect_writer(struct store *store, struct error *error)
{
    struct db *db = &store->writer;
    db_open(db, store->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, store->vfs);
    int64_t version = DB_NUMBER(db, "PRAGMA user_version");
    store->is_new |= !db->failure && !version;
    if (check_version(store, version, error)) {
        check_contents(store, version);
        configure(store, version);
        bool is_ready = db_check(db, error) &&
                        (version == schema_version() || schema_migrate(db, version, error));
        for (size_t i = 0; i < LENGTH_OF(suffixes); i++)
            store->files[i] = file_id_at(path_of(store, i).text);
        store->is_ready = is_ready;
    }
    if (!store->is_ready)
        db_close(db);
    return store->is_ready;
}

static bool set_aside(struct store *store, const char *reason, struct error *error)
{
    char from[PATH_MAX], to[PATH_MAX];
    for (unsigned number = 1; number == 1 || access(store->aside_path, F_OK) == 0; number++)
        snprintf(store->aside_path, sizeof store->aside_path, "%s.damaged-%u", store->path, number);
    /* The main file goes last, so that a new one never meets the old log. */
    for (size_t i = LENGTH_OF(suffixes); i--;) {
        snprintf(from, sizeof from, "%s%s", store->path, suffixes[i]);
        snprintf(to, sizeof to, "%s%s", store->aside_path, suffixes[i]);
        if (rename(from, to) != 0 && errno != ENOENT)
            return error_set(error, ERROR_FAILED, "%s is damaged, and cannot be set aside: %s",
                             from, strerror(errno));
    }
    log_line("%s is damaged (%s). It is now %s, and history starts afresh", store->path, reason,
             store->aside_path);
    return true;
}

static bool open_files(struct store *store, bool is_damaged, struct error *error)
{
    if (is_damaged)
        error_format(error, ERROR_BAD_FILE, "reading it failed");
    else if (check_header(store, error) && connect_writer(store, error))
        return true;
    if (!strcmp(error->code, ERROR_DENIED))
        return false;
    if (!strcmp(error->code, ERROR_BAD_FILE) && !set_aside(store, error->message, error))
        return false;
    if (connect_writer(store, error))
        return true;

    /* The disk may be full. This VFS keeps the log's index in memory instead of in a file. */
    store->vfs = "unix-excl";
    if (connect_writer(store, error))
        return true;
    store->vfs = NULL;
    return store->is_new || !store_size(store) ||
           error_set(error, ERROR_FAILED, "cannot open %s: %s", store->path, error->message);
}

struct store *store_open(const char *state_dir, uint64_t max_disk, bool is_damaged,
                         struct error *error)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store) {
        error_format(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    pthread_mutex_init(&store->lock, NULL);
    snprintf(store->path, sizeof store->path, "%s/" STORE_NAME, state_dir);
    store->log_size = max_disk / 16 < MAX_LOG_SIZE ? max_disk / 16 : MAX_LOG_SIZE;
    if (open_files(store, is_damaged, error))
        return store;
    store_close(store, true);
    return NULL;
}

static void free_reader(struct db *reader)
{
    db_close(reader);
    free(reader);
}

/* The log belongs with the main file, wherever that is now, and would ruin one that took its name.
 */
static void remove_orphaned_log(struct store *store)
{
    sqlite3_wal_checkpoint_v2(store->writer.handle, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    for (size_t i = MAIN_FILE + 1; i < LENGTH_OF(suffixes); i++)
        if (store->files[i].inode && !has_left(store, i))
            unlink(path_of(store, i).text);
}

void store_close(struct store *store, bool is_damaged)
{
    if (!store)
        return;
    while (store->reader_count)
        free_reader(store->readers[--store->reader_count]);
    if (has_left(store, MAIN_FILE))
        remove_orphaned_log(store);
    else if (store->is_ready && !is_damaged)
        sqlite3_db_config(store->writer.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    db_close(&store->writer);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

const char *store_set_aside_path(const struct store *store)
{
    return store->aside_path[0] ? store->aside_path : NULL;
}

bool store_seems_damaged(const struct store *store)
{
    return store->seems_damaged;
}

struct db *store_writer(struct store *store, struct error *error)
{
    if (has_left(store, MAIN_FILE)) {
        error_format(error, ERROR_FAILED, STORE_NAME " was deleted or replaced");
        return NULL;
    }
    return store->is_ready || connect_writer(store, error) ? &store->writer : NULL;
}

bool store_borrow_reader(struct store *store, struct db **reader, struct error *error)
{
    *reader = NULL;
    if (!store->is_ready)
        return true;
    pthread_mutex_lock(&store->lock);
    struct db *db = store->reader_count ? store->readers[--store->reader_count] : NULL;
    pthread_mutex_unlock(&store->lock);
    if (!db) {
        db = malloc(sizeof *db);
        if (!db)
            return error_no_memory(error);
        db_open(db, store->path, SQLITE_OPEN_READWRITE, store->vfs);
        db_script(db, "PRAGMA query_only = ON; PRAGMA temp_store = MEMORY");
    }
    if (!db->failure)
        db_begin(db);
    if (db->failure)
        return store_return_reader(store, db, error);
    *reader = db;
    return true;
}

bool store_return_reader(struct store *store, struct db *reader, struct error *error)
{
    if (!reader)
        return true;
    if (!db_commit(reader, error)) {
        free_reader(reader);
        if (strcmp(error->code, ERROR_BAD_FILE) != 0)
            return error_set(error, error->code, "cannot read %s: %s", store->path, error->message);
        store->seems_damaged = true;
        return error_set(error, ERROR_BAD_FILE,
                         "%s is damaged (%s). The daemon is setting it aside and starting afresh",
                         store->path, error->message);
    }
    pthread_mutex_lock(&store->lock);
    if (store->reader_count < MAX_IDLE_READERS)
        store->readers[store->reader_count++] = TAKE(reader);
    pthread_mutex_unlock(&store->lock);
    if (reader)
        free_reader(reader);
    return true;
}
