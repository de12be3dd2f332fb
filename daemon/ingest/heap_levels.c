/* Ties a batch's changes of the heap to their statement; see daemon/encoding/statement.h. */
#include "daemon/encoding/statement.h"
#include "daemon/ingest/plan.h"

uint32_t level_detail_of(struct ingest *ingest, uint32_t wire_thread, uint32_t labels)
{
    /* Each thread takes a copy of its labels, so a small batch could fill any memory. */
    if (catalog_size(ingest->catalog) > MAX_CATALOG_SIZE)
        wire_thread = labels = 0;
    const struct wire_heap *heap = &ingest->heap;
    struct statement_text head = {
        ingest->stream->row.id, heap->stated_ns,         heap->watched_ns, heap->interval,
        heap->widest_interval,  ingest->stream->row.pid, wire_thread};
    const struct pool_entry *rest = &ingest->catalog->texts.entries.items[labels];
    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, &head, sizeof head);
    buffer_append(&text, rest->bytes, rest->size);
    return text.failed ? NO_ID : catalog_text(ingest->catalog, text.data, text.size);
}

static bool plan_level(struct ingest *ingest, enum series_kind kind, struct amounts amounts)
{
    struct series_key key = {kind, thread_of(ingest, 0), 0, level_detail_of(ingest, 0, 0)};
    return plan_addition(
        ingest, (struct addition){catalog_series(ingest->catalog, key), MERGE_LEVEL, amounts});
}

bool plan_heap(struct ingest *ingest, const struct frame *frame)
{
    struct wire_heap *heap = &ingest->heap;
    frame_structure(frame, heap, sizeof *heap);
    heap->watched_ns = later(0, earlier(heap->watched_ns, realtime_ns() + HOUR));
    ingest->stream->kept_heap = *heap;
    struct amounts state = {(heap->flags & WIRE_HEAP_BEGINS) != 0,
                            heap->flags & WIRE_HEAP_STOPS ? (uint64_t)ingest->end_ns : 0};
    struct amounts sizes = {(uint64_t)heap->resident_change, (uint64_t)heap->shared_change};
    return (!heap->flags || plan_level(ingest, SERIES_HEAP_STATE, state)) &&
           (!(sizes.first | sizes.second) || plan_level(ingest, SERIES_HEAP_RESIDENT, sizes));
}

/* The statement that was kept last is wrong from here on, even in windows that lost nothing. */
bool plan_dropped_heap(struct ingest *ingest)
{
    ingest->heap = ingest->stream->kept_heap;
    ingest->stream->kept_heap = (struct wire_heap){0};
    return !ingest->heap.stated_ns ||
           plan_level(ingest, SERIES_HEAP_STATE, (struct amounts){(uint64_t)-1, 0});
}
