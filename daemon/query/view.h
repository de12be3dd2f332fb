/* History as one query sees it: the store at one moment, and the parcels that it lacked then.
 * It belongs to one worker. Rows are good only during the call that they are passed to. */
#ifndef DAEMON_QUERY_VIEW_H
#define DAEMON_QUERY_VIEW_H

#include "daemon/encoding/chunk.h"
#include "daemon/store/load.h"
#include "daemon/store/store.h"

struct view {
    struct store *store;
    struct db *db; /* NULL while there is no store */
    struct parcel *const *parcels;
    size_t parcel_count;
};

struct id_entry {
    int64_t key;
};

struct ids {
    TABLE(struct id_entry) table;
};

/* `parcels` must have been taken before this call, and must outlive the view. */
bool view_open(struct view *view, struct store *store, const struct parcels *parcels,
               struct error *error);

/* False if any reading failed, in which case what was seen is not the whole. */
bool view_close(struct view *view, struct error *error);

/* Adds a run's catalogs, oldest first. False when out of memory. */
bool view_catalogs(struct view *view, int64_t run, struct ids *catalogs);

bool view_has_module(struct view *view, int64_t catalog, const struct module_key *key);

/* Fills an empty copy. A damaged catalog is an ERROR_BAD_FILE. */
bool view_read_catalog(struct view *view, int64_t catalog, struct catalog_copy *copy,
                       struct error *error);

/* Visitors stop the walk by returning false, and then the walk does too. */
typedef bool thread_visitor(void *context, const struct thread_row *row);

/* Those that end in the window. It is much quicker without their data. */
bool view_slices(struct view *view, int64_t catalog, struct window window, bool with_data,
                 slice_visitor *visit, void *context);

/* Visits the last slice that ends by this time, if there is one, with its data. */
void view_last_slice(struct view *view, int64_t catalog, int64_t ns, slice_visitor *visit,
                     void *context);

/* Threads that existed in the window, and perhaps others. A later row replaces one with its id. */
bool view_threads(struct view *view, int64_t run, struct window window, thread_visitor *visit,
                  void *context);

/* Where the first slice that ends after this time begins, or FOREVER. */
int64_t view_next_slice_ns(struct view *view, int64_t catalog, int64_t ns);

/* Up to when a run's history has been deleted, or 0. */
int64_t view_trimmed_ns(struct view *view, int64_t run);

#endif
