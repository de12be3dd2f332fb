/* The inside of the module store, which its files share. */
#ifndef DAEMON_MODULES_INTERNAL_H
#define DAEMON_MODULES_INTERNAL_H

#include "daemon/modules/contents.h"
#include "daemon/modules/copies.h"
#include "daemon/modules/locked.h"
#include "daemon/modules/module_store.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/tables/line_table.h"
#include "lib/symbols/tables/symbol_table.h"

/* An owner has one at most, so a file system that hangs holds up nobody else's copies. */
enum { COPIER_COUNT = 2 };

/* A parsed table. It is freed when the cache and every query have let go of it. */
struct shared_table {
    struct symbol_table table;
    struct line_table inlined; /* empty until it is first needed, and then never changed */
    unsigned roles;            /* a bit for each file that it was made from */
    size_t users;
};

/* Something that went wrong, and is not to be tried again for a while. */
struct last_failure {
    char *reason; /* or NULL */
    int64_t retry_ns;
};

struct module {
    struct module_key key;
    uid_t owner;
    uint64_t offered; /* the store's mark at the time */
    size_t users;     /* threads that are at work on it without the lock; a sweep spares it */
    char build_id[BUILD_ID_TEXT_SIZE];
    struct file_stamp stamp; /* of the code */

    /* Files that are not copied yet. Queries read them where they are. */
    struct module_files held;
    unsigned holdings; /* goes up when one is added */
    bool queued;
    bool wants_system_debug;     /* a copier is still to look for it */
    bool owns_shared_debug;      /* it is not the system's, so it counts against the owner */
    bool stale_debug;            /* so a later offer's debug file is worth taking */
    struct last_failure refusal; /* why it has no code */
    bool was_deleted;            /* a copy of it was, and no file has been offered since */
    struct last_failure copying;
    bool disk_refused;     /* its code, at the last try */
    uint64_t waiting_size; /* of those that only the owner's quota keeps out */

    struct shared_table *cached;
    int64_t used_ns;
    bool loading;
    struct last_failure symbols;
    unsigned failed_roles; /* the files that `symbols` is about */
    struct last_failure lines;
};

struct module_entry {
    struct module_key key;
    struct module *module;
};

struct owner {
    uid_t key;
    size_t modules;
    size_t held;
    bool copying;
};

struct module_store {
    struct copies *copies;
    uint64_t owner_quota;
    pthread_t copiers[COPIER_COUNT];
    size_t copier_count;

    pthread_mutex_t lock; /* guards the rest, and every module; taken before the copies' own */
    pthread_cond_t work;
    pthread_cond_t loaded;
    TABLE(struct module_entry) modules;
    TABLE(struct owner) owners;
    ARRAY(struct module *) queue;
    size_t held;
    size_t max_held;
    uint64_t mark;
    size_t cached_size;
    bool closing;
};

/* All that follow need the lock, unless they say otherwise. */

/* Finds or adds. NULL when out of memory, or when the owner has too many. */
struct module *module_intern(struct module_store *store, const struct module_key *key);

/* Takes the descriptor and queues the module. With too many held already, it closes it instead. */
void module_hold(struct module_store *store, struct module *module, enum module_role role, int fd);
void module_let_go(struct module_store *store, struct module *module, enum module_role role);
void module_enqueue(struct module_store *store, struct module *module);
bool module_has(struct module_store *store, const struct module *module, enum module_role role);

/* A NULL reason clears it. */
void last_failure_set(struct last_failure *failure, const char *reason, int64_t wait_ns);

/* Without the lock: a copier's thread, which is given the store. */
void *copier_run(void *context);

void cache_put(struct module_store *store, struct module *module, struct shared_table *table);
/* Takes the contents of `inlined`, unless another thread was quicker. */
void cache_add_inlined(struct module_store *store, const struct module *module,
                       struct shared_table *table, struct line_table *inlined);
void cache_drop(struct module_store *store, struct module *module);
void cache_trim(struct module_store *store);
void shared_table_release(struct shared_table *table);

#endif
