/* Deletes the oldest history, and drives rollups. */
#include "daemon/store/upkeep.h"

#include "daemon/modules/module_store.h"
#include "daemon/store/remainder.h"
#include "daemon/store/rollup.h"
#include "daemon/store/write.h"
#include "lib/base/cleanup.h"

#define PIECE_NS (250 * MILLISECOND)

enum { SLICES_AT_ONCE = 64, ANY_OWNER = -1 };

struct old_slice {
    int64_t id, catalog, run, to_ns, size;
};

struct piece {
    struct upkeep *upkeep;
    struct db *db;
    int64_t deadline_ns;
    struct error *error;
};

int64_t upkeep_period_ns(int64_t retention_ns)
{
    return later(SECOND, earlier(retention_ns / 10, MINUTE));
}

static bool has_time(const struct piece *piece)
{
    piece->upkeep->is_unfinished |= monotonic_ns() > piece->deadline_ns;
    return !piece->upkeep->is_unfinished && !piece->db->failure;
}

/* A slice's id is 0 if there is none. */
static struct old_slice first_slice(struct db *db, sqlite3_stmt *rows)
{
    struct old_slice slice = {.to_ns = FOREVER};
    if (db_next(db, rows))
        slice = (struct old_slice){sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                                   sqlite3_column_int64(rows, 2), sqlite3_column_int64(rows, 3),
                                   sqlite3_column_int64(rows, 4)};
    sqlite3_reset(rows);
    return slice;
}

static struct old_slice oldest_slice(struct db *db, int64_t owner)
{
    struct old_slice oldest = {.to_ns = FOREVER};
    for (int tier = 0; tier < TIER_COUNT; tier++) {
        sqlite3_stmt *rows = DB_QUERY(
            db,
            "SELECT slices.id, catalog, run, to_ns, length(data) FROM slices"
            " CROSS JOIN catalogs ON catalogs.id = catalog CROSS JOIN runs ON runs.id = run"
            " WHERE tier = ?1 AND (?2 < 0 OR owner = ?2) ORDER BY to_ns LIMIT 1",
            DB_INT(tier), DB_INT(owner));
        struct old_slice slice = first_slice(db, rows);
        if (slice.to_ns < oldest.to_ns)
            oldest = slice;
    }
    return oldest;
}

/* True if it was its catalog's last. */
static bool delete_slice(struct db *db, struct old_slice slice)
{
    remainder_absorb(db, slice.catalog, slice.id);
    DB_RUN(db, "DELETE FROM slices WHERE id = ?", DB_INT(slice.id));
    DB_RUN(db, "UPDATE catalogs SET bytes = bytes - ? WHERE id = ?", DB_INT(slice.size),
           DB_INT(slice.catalog));
    DB_RUN(db, "UPDATE runs SET trimmed_ns = max(trimmed_ns, ?) WHERE id = ?", DB_INT(slice.to_ns),
           DB_INT(slice.run));
    DB_RUN(db, "DELETE FROM threads WHERE run = ? AND ended_ns < ?", DB_INT(slice.run),
           DB_INT(slice.to_ns - MINUTE));
    return !DB_NUMBER(db, "SELECT 1 FROM slices WHERE catalog = ? AND to_ns > 0",
                      DB_INT(slice.catalog));
}

static void delete_unused_catalogs(struct db *db)
{
    for (int64_t catalog = 0;
         (catalog = DB_NUMBER(db,
                              "SELECT id FROM catalogs WHERE id > ? AND NOT open AND NOT EXISTS"
                              " (SELECT 1 FROM slices WHERE catalog = catalogs.id) ORDER BY id",
                              DB_INT(catalog)));)
        store_delete_catalog(db, catalog);
}

static void sweep_modules(const struct piece *piece)
{
    struct upkeep *upkeep = piece->upkeep;
    struct db *db = piece->db;
    if (!upkeep->may_sweep)
        return;
    size_t live = upkeep->live_modules.list.count;
    sqlite3_stmt *rows = DB_QUERY(db, "SELECT DISTINCT key FROM modules");
    while (db_next(db, rows)) {
        struct module_key key = {0};
        db_copy(db, rows, 0, &key, sizeof key);
        if (!ARRAY_PUSH(&upkeep->live_modules.list, key))
            db_fail(db, SQLITE_NOMEM);
    }
    if (!db->failure)
        module_store_sweep(upkeep->modules, upkeep->module_mark, upkeep->live_modules.list.items,
                           upkeep->live_modules.list.count);
    upkeep->live_modules.list.count = live;
}

/* Files go only after the rows that name them are gone for good. */
static bool commit_deletions(const struct piece *piece)
{
    remainders_expire(piece->db);
    delete_unused_catalogs(piece->db);
    if (!db_commit(piece->db, piece->error))
        return false;
    db_begin(piece->db);
    sweep_modules(piece);
    return db_check(piece->db, piece->error);
}

static void expire(const struct piece *piece)
{
    int64_t cutoff_ns = piece->upkeep->now_ns - piece->upkeep->retention_ns;
    for (struct old_slice slice;
         (slice = oldest_slice(piece->db, ANY_OWNER)).to_ns <= cutoff_ns && has_time(piece);)
        delete_slice(piece->db, slice);
}

static uint64_t used_size(struct db *db)
{
    return (
        uint64_t)((DB_NUMBER(db, "PRAGMA page_count") - DB_NUMBER(db, "PRAGMA freelist_count")) *
                  DB_NUMBER(db, "PRAGMA page_size"));
}

/* A user whose history takes over a quarter of the disk loses theirs first. */
static int64_t owner_to_evict(const struct piece *piece)
{
    if (!piece->upkeep->is_shared)
        return ANY_OWNER;
    return DB_NUMBER(piece->db,
                     "SELECT owner + 1 FROM catalogs JOIN runs ON runs.id = run GROUP BY owner"
                     " HAVING sum(bytes) > ?",
                     DB_INT(piece->upkeep->max_disk / 4)) -
           1;
}

/* Whether its catalog is open or the newest. When the database is small, only deleting modules can
 * make room, and such a catalog's modules must stay. */
static bool is_in_use(struct db *db, struct old_slice slice)
{
    return DB_NUMBER(db,
                     "SELECT 1 FROM catalogs WHERE id = ?1"
                     " AND (open OR id = (SELECT max(id) FROM catalogs))",
                     DB_INT(slice.catalog));
}

static struct old_slice oldest_closed_slice(struct db *db, int64_t owner)
{
    return first_slice(db,
                       DB_QUERY(db,
                                "SELECT slices.id, catalog, run, to_ns, length(data) FROM catalogs"
                                " JOIN slices ON catalogs.id = catalog JOIN runs ON runs.id = run"
                                " WHERE NOT open AND catalog < (SELECT max(id) FROM catalogs)"
                                " AND (?1 < 0 OR owner = ?1) AND to_ns > 0 ORDER BY to_ns LIMIT 1",
                                DB_INT(owner)));
}

static struct old_slice slice_to_evict(struct db *db, int64_t owner, bool is_small)
{
    struct old_slice slice = oldest_slice(db, owner);
    if (!slice.id)
        slice = oldest_slice(db, ANY_OWNER);
    return is_small && is_in_use(db, slice) ? oldest_closed_slice(db, ANY_OWNER) : slice;
}

/* True if it was its catalog's last, so that a commit may free modules. */
static bool evict(const struct piece *piece, struct old_slice slice)
{
    struct db *db = piece->db;
    if (!delete_slice(db, slice))
        return false;
    if (DB_NUMBER(db,
                  "SELECT 1 FROM catalogs JOIN slices ON catalogs.id = catalog"
                  " WHERE run = ? AND to_ns > 0",
                  DB_INT(slice.run)))
        return true;
    remainders_evict(db, slice.run);
    if (!TABLE_INTERN(&piece->upkeep->emptied, &slice.run))
        db_fail(db, SQLITE_NOMEM);
    return true;
}

/* Deletes slices until that may have freed enough. False if there are none to delete. */
static bool evict_some(const struct piece *piece, uint64_t excess, bool is_small)
{
    struct db *db = piece->db;
    int64_t owner = owner_to_evict(piece);
    uint64_t freed = 0;
    for (int count = 0; count < SLICES_AT_ONCE && freed < excess; count++) {
        struct old_slice slice = slice_to_evict(db, owner, is_small);
        if (!slice.id)
            return count > 0;
        freed += (uint64_t)slice.size;
        if (evict(piece, slice))
            return commit_deletions(piece);
    }
    return true;
}

/* The least owner of a run above that one, or ANY_OWNER if there is none. */
static int64_t next_owner(struct db *db, int64_t owner)
{
    return DB_NUMBER(db, "SELECT min(owner) + 1 FROM runs WHERE owner > ?", DB_INT(owner)) - 1;
}

/* A new build that does not fit its owner's quota takes the place of their oldest. */
static void make_room_for_modules(const struct piece *piece)
{
    struct db *db = piece->db;
    if (!piece->upkeep->may_sweep)
        return;
    for (int64_t owner = ANY_OWNER; (owner = next_owner(db, owner)) != ANY_OWNER;) {
        while (module_store_lacks_room(piece->upkeep->modules, (uid_t)owner) && has_time(piece)) {
            struct old_slice slice = oldest_closed_slice(db, owner);
            if (!slice.id || (evict(piece, slice) && !commit_deletions(piece)))
                break;
        }
    }
}

/* The last fifth is for the write-ahead log, and for what arrives before the next upkeep. */
static void make_room(const struct piece *piece)
{
    uint64_t max_disk = piece->upkeep->max_disk, target = max_disk / 5 * 4;
    for (;;) {
        uint64_t own = used_size(piece->db), all = own + module_store_size(piece->upkeep->modules);
        if (all <= target || !has_time(piece) ||
            !evict_some(piece, all - target, own < max_disk / 8))
            return;
    }
}

static void look_ahead(const struct piece *piece)
{
    struct upkeep *upkeep = piece->upkeep;
    struct old_slice oldest = oldest_slice(piece->db, ANY_OWNER);
    upkeep->oldest_ns =
        DB_NUMBER(piece->db, "SELECT from_ns FROM slices WHERE id = ?", DB_INT(oldest.id));
    upkeep->next_ns = rollup_next_ns(piece->db);
    if (oldest.id && upkeep->retention_ns < upkeep->next_ns - oldest.to_ns)
        upkeep->next_ns = oldest.to_ns + upkeep->retention_ns;
}

bool upkeep_run(struct upkeep *upkeep, struct db *db, struct error *error)
{
    struct piece piece = {upkeep, db, monotonic_ns() + PIECE_NS, error};
    db_begin(db);
    expire(&piece);
    if (commit_deletions(&piece)) {
        /* However slow the above was, some progress is made here. */
        piece.deadline_ns = monotonic_ns() + PIECE_NS;
        while (has_time(&piece) && rollup_step(db, upkeep->now_ns, upkeep->exact_from_ns))
            continue;
        piece.deadline_ns = monotonic_ns() + PIECE_NS;
        make_room_for_modules(&piece);
        make_room(&piece);
    }
    look_ahead(&piece);
    bool has_free_pages =
        DB_NUMBER(db, "PRAGMA freelist_count") * 16 > DB_NUMBER(db, "PRAGMA page_count");
    if (has_free_pages)
        db_script(db, "PRAGMA incremental_vacuum");
    if (!db_commit(db, error))
        return false;
    /* The file shrinks only at a checkpoint. A reader may stand in its way, which is no failure. */
    if (has_free_pages)
        sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    return true;
}

bool upkeep_emptied(const struct upkeep *upkeep, int64_t run)
{
    return TABLE_FIND(&upkeep->emptied, &run);
}

void upkeep_free(struct upkeep *upkeep)
{
    ARRAY_FREE(&upkeep->live_modules.list);
    table_free(&upkeep->emptied);
}
