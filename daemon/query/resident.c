/* Reads the size from the last slice before each moment, as an idle run has none of its own. */
#include "daemon/query/resident.h"

#include "daemon/encoding/slice.h"

struct reading {
    int64_t ns; /* the slice's end, or FOREVER for none */
    uint64_t bytes;
};

static bool take_reading(void *context, const struct slice_row *row)
{
    *(struct reading *)context = (struct reading){
        row->to_ns, slice_conditions(row->data.data, row->data.size).resident_bytes};
    return true;
}

bool resident_add_run(struct view *view, int64_t run, struct window life, int64_t from_ns,
                      const int64_t *ends_ns, size_t count, uint64_t *bytes)
{
    AUTO_TABLE struct ids catalogs = {0};
    if (!view_catalogs(view, run, &catalogs))
        return false;
    struct reading reading = {FOREVER, 0};
    for (size_t left = catalogs.table.count; count--;) {
        while (left && reading.ns > ends_ns[count]) {
            reading = (struct reading){FOREVER, 0};
            view_last_slice(view, catalogs.table.items[left - 1].key, ends_ns[count], take_reading,
                            &reading);
            left -= reading.ns == FOREVER;
        }
        if ((count ? ends_ns[count - 1] : from_ns) <= life.to_ns)
            bytes[count] = saturating_sum(bytes[count], reading.bytes);
    }
    return true;
}
