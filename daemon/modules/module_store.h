/* The daemon's private copies of profiled files, and the names read from them.
 * It has threads of its own for copying. Any thread may call. */
#ifndef DAEMON_MODULES_MODULE_STORE_H
#define DAEMON_MODULES_MODULE_STORE_H

#include <sys/types.h>

#include "lib/base/buffer.h"
#include "lib/symbols/elf/module_files.h"
#include "lib/symbols/symbolize.h"

#define MODULES_FOLDER "modules"

struct module_store;

struct module_keys {
    ARRAY(struct module_key) list;
};

/* A module as an agent describes it. */
struct module_offer {
    uid_t owner; /* the run's */
    const struct wire_module *identity;
    const char *path;
    const void *image; /* identity->image_size bytes */
    int file;          /* or -1 */
    int debug_file;    /* or -1 */
};

/* Keeps its files under `state_dir`, and at most `owner_quota` bytes of them for one owner. */
struct module_store *module_store_open(const char *state_dir, uint64_t owner_quota,
                                       struct error *error);

/* Finishes the copies that are under way, and takes no more. False if the disk refused some.
 * Accepts NULL, like the next. */
bool module_store_finish(struct module_store *store, struct error *error);

/* Finishes, and frees. */
void module_store_close(struct module_store *store);

/* Takes the offer's descriptors and returns at once. The key follows from the owner and the
 * identity, so it is the same with or without a file, and after a restart. */
struct module_key module_store_add(struct module_store *store, const struct module_offer *offer);

/* Takes the descriptor of a debug file that the module's owner supplies, in place of any other in
 * that role, and returns at once. */
bool module_store_add_debug(struct module_store *store, const struct module_key *key,
                            enum module_role role, int fd, struct error *error);

uid_t module_key_owner(const struct module_key *key);

/* Blocks, so call it on a worker. A module that cannot be read costs its names and adds a note. */
bool module_store_symbolize(struct module_store *store, struct profile *profile, unsigned detail,
                            struct error *error);

/* Calls `visitor` with a module's symbols, if they can be read. Blocks, like the next. */
typedef void symbol_table_visitor(void *context, const struct symbol_table *table);
bool module_store_visit(struct module_store *store, const struct module_key *key,
                        symbol_table_visitor *visitor, void *context, struct error *error);

/* Appends the name of a function that matches the glob and was inlined, if the DWARF has one. */
bool module_store_find_inlined(struct module_store *store, const struct module_key *key,
                               const char *glob, struct buffer *name);

struct address_range {
    uint64_t start;
    uint64_t end;
};

struct address_ranges {
    ARRAY(struct address_range) list;
};

/* Appends, in order, the code of a module's functions whose names match a glob. Blocks. */
bool module_store_match(struct module_store *store, const struct module_key *key, const char *glob,
                        struct address_ranges *ranges, struct error *error);

/* Forgets the copies that someone has deleted, so that the next offer of each is taken. True if
 * there were any. */
bool module_store_drop_deleted(struct module_store *store);

/* Whether that happened to a module, and it has not been offered with its file since. */
bool module_store_was_deleted(struct module_store *store, const struct module_key *key);

/* Bytes on disk. */
uint64_t module_store_size(struct module_store *store);

/* Whether files that could fit an owner's quota are waiting for room in it. */
bool module_store_lacks_room(struct module_store *store, uid_t owner);

/* Take a mark, list the keys still in use, then sweep: every other module goes, except those
 * offered since the mark. Sweeping blocks. */
uint64_t module_store_mark(struct module_store *store);
void module_store_sweep(struct module_store *store, uint64_t mark, const struct module_key *keep,
                        size_t count);

/* gprofd runs itself again to parse a module. Call this first in main: it returns -1, or is that
 * helper and exits. */
int module_helper_main(int argc, char **argv);

#endif
