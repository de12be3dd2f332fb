/* Opens, seals and drops parcels. */
#include "daemon/store/outbox.h"

#include "lib/base/cleanup.h"

enum { LARGE_PARCEL_SIZE = 4 << 20 };

void outbox_commit_within(struct outbox *outbox, int64_t delay_ns)
{
    timer_start_within(&outbox->commit_timer, delay_ns);
}

struct parcel *outbox_parcel(struct outbox *outbox)
{
    if (!outbox->open) {
        outbox->open = parcel_new();
        outbox_commit_within(outbox, COMMIT_DELAY_NS);
    } else if (outbox->open->size > LARGE_PARCEL_SIZE && !outbox->failure[0]) {
        outbox_commit_within(outbox, 0);
    }
    return outbox->open;
}

bool outbox_seal(struct outbox *outbox)
{
    struct parcel *parcel = outbox->open;
    if (!ARRAY_PUSH(&outbox->sealed.list, parcel))
        return false;
    outbox->progress.parcel++;
    parcel->progress = outbox->progress;
    outbox->sealed_size += parcel->size;
    outbox->open = NULL;
    return true;
}

bool outbox_snapshot(struct outbox *outbox, struct parcels *parcels)
{
    if (outbox->open && !outbox_is_full(outbox)) {
        outbox->lacks_batch_numbers = true;
        if (!outbox_seal(outbox))
            return false;
    }
    return parcels_copy(parcels, &outbox->sealed);
}

void outbox_drop(struct outbox *outbox, size_t count)
{
    struct parcel **parcels = outbox->sealed.list.items;
    for (size_t i = 0; i < count; i++) {
        outbox->sealed_size -= parcels[i]->size;
        parcel_release(parcels[i]);
    }
    outbox->sealed.list.count -= count;
    memmove(parcels, parcels + count, outbox->sealed.list.count * sizeof(struct parcel *));
}

void outbox_free(struct outbox *outbox)
{
    timer_stop(&outbox->commit_timer);
    parcel_release(TAKE(outbox->open));
    parcels_free(&outbox->sealed);
}
