/* History on disk: one SQLite file in the state directory. */
#ifndef DAEMON_STORE_STORE_H
#define DAEMON_STORE_STORE_H

#include "daemon/store/db.h"

struct store;

/* Fails if the store is from a newer release, and touches nothing. */
bool store_check_version(const char *state_dir, struct error *error);

/* Refuses a store from a newer release, and sets a damaged one aside, as it does any store when
 * `is_damaged`. On a full disk a new store is made later, when there is room. */
struct store *store_open(const char *state_dir, uint64_t max_disk, bool is_damaged,
                         struct error *error);

/* Accepts NULL. Every reader must have been returned. */
void store_close(struct store *store, bool is_damaged);

/* Where a damaged store was put, or NULL. */
const char *store_set_aside_path(const struct store *store);

/* The connection for writing, which one thread uses at a time. NULL if the file cannot be made, or
 * has been deleted or replaced. */
struct db *store_writer(struct store *store, struct error *error);

/* Lends a connection with a transaction begun, or NULL while the store has yet to be made.
 * Any thread may call this and the rest. */
bool store_borrow_reader(struct store *store, struct db **reader, struct error *error);

/* Accepts NULL. False if any reading failed. */
bool store_return_reader(struct store *store, struct db *reader, struct error *error);

/* False once any of its files has been deleted or replaced. */
bool store_is_in_place(const struct store *store);

/* Whether a reader has met damage. */
bool store_seems_damaged(const struct store *store);

/* Bytes on disk. */
uint64_t store_size(const struct store *store);

#endif
