/* Loads the store's rows, and makes runs of them. */
#include "daemon/archive/restore.h"

#include "daemon/archive/carried.h"
#include "daemon/store/load.h"

static bool take_up(struct runs *runs, struct parcel *loaded, const struct parcel *carried)
{
    if (carried && !carried_merge(carried, loaded))
        return false;
    runs->outbox->progress = loaded->progress;
    if (!runs_restore(runs, loaded))
        return false;
    if (carried)
        carried_mark_changed(carried, runs);
    ARRAY_EACH (catalog, &loaded->closed_catalogs) {
        struct parcel *parcel = outbox_parcel(runs->outbox);
        if (!parcel || !ARRAY_PUSH(&parcel->closed_catalogs, *catalog))
            return false;
    }
    return true;
}

bool restore_runs(struct runs *runs, struct db *db, const struct parcel *carried,
                  struct error *error)
{
    struct parcel *loaded = db ? store_load(db, error) : parcel_new();
    if (!loaded && db)
        return error_set(error, error->code, "cannot read history: %s", error->message);
    bool is_restored = loaded && take_up(runs, loaded, carried);
    parcel_release(loaded);
    return is_restored || error_no_memory(error);
}
