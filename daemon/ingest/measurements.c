/* Finds the series of a batch's samples and counts. Every one passes through here, so keep it fast.
 *
 * Each waits its turn in a short queue, while its place in the memo is fetched from memory. */
#include "daemon/ingest/plan.h"

/* The parts of a key that are known before its addresses are translated. */
static struct memo_context context_of(const struct ingest *ingest, struct series_key key)
{
    return (struct memo_context){
        {ingest->modules->fingerprint + key.kind, (uint64_t)key.thread << 32 | key.detail}};
}

static uint32_t series_of(struct ingest *ingest, const struct measurement *measurement)
{
    struct series_key key = measurement->key;
    const uint64_t *addresses = measurement->addresses;
    size_t count = measurement->address_count;
    if (metrics[key.kind].subject == SUBJECT_STACK) {
        for (size_t i = 0; i < count; i++)
            ingest->scratch->stack[i] = module_map_translate(ingest->modules, addresses[i]);
        key.subject = catalog_stack(ingest->catalog, ingest->scratch->stack, count);
    } else {
        key.subject = count > 0 ? location_of(ingest, addresses[0]) : 0;
        key.detail = count > 1 ? location_of(ingest, addresses[1]) : 0;
    }
    return catalog_series(ingest->catalog, key);
}

static bool plan_oldest(struct ingest *ingest)
{
    struct measurement_queue *queue = &ingest->queue;
    const struct measurement *oldest = &queue->items[queue->planned++ % QUEUED_MEASUREMENTS];
    struct memo_entry *entry = memo_find(&ingest->catalog->memo, oldest->fingerprint);
    if (!entry)
        return false;
    if (!entry->series_plus_one)
        entry->series_plus_one = series_of(ingest, oldest) + 1;
    return plan_addition(ingest,
                         (struct addition){entry->series_plus_one - 1,
                                           metrics[oldest->key.kind].merge, oldest->amounts});
}

bool plan_measurement(struct ingest *ingest, struct series_key key, const uint64_t *addresses,
                      size_t count, struct amounts amounts)
{
    struct measurement_queue *queue = &ingest->queue;
    struct fingerprint fingerprint =
        memo_expect(&ingest->catalog->memo, context_of(ingest, key), addresses, count);
    queue->items[queue->added++ % QUEUED_MEASUREMENTS] =
        (struct measurement){key, addresses, count, amounts, fingerprint};
    return queue->added - queue->planned < QUEUED_MEASUREMENTS || plan_oldest(ingest);
}

bool plan_queued_measurements(struct ingest *ingest)
{
    while (ingest->queue.planned < ingest->queue.added)
        if (!plan_oldest(ingest))
            return false;
    return true;
}
