/* Compares an agent's batch numbers with the store's. */
#include "daemon/ingest/lost_batches.h"

#include "daemon/base/log.h"
#include "daemon/runs/stream.h"

static void record_loss(struct stream *stream, int64_t until_ns)
{
    struct run *run = stream->run;
    if (!run->row.lost_ns)
        log_peer("pid %u of run @%lld has had history stored that is no longer in %s",
                 stream->row.pid, (long long)run->row.id, run->runs->settings->state_dir);
    run->row.lost_ns = later(run->row.lost_ns, later(1, earlier(until_ns, realtime_ns())));
    run_changed(run);
}

bool lost_batches_take(struct stream *stream, struct module_map *modules, struct frame frame,
                       struct ingest_scratch *scratch, struct error *error)
{
    struct wire_stored stored;
    frame_structure(&frame, &stored, sizeof stored);
    if (stored.batch <= stream->row.batch)
        return true;
    record_loss(stream, stored.end_realtime_ns);

    /* An empty batch takes their place. If the store has some, nobody knows what the rest held. */
    bool are_all_lost = !stream->row.batch;
    struct wire_batch batch = {.number = stored.batch,
                               .end_realtime_ns = stored.end_realtime_ns,
                               .lost_samples = are_all_lost ? stored.samples : 0,
                               .lost_calls = are_all_lost ? stored.calls : 0,
                               .rate_hz = stored.rate_hz};
    return ingest_batch(stream, modules,
                        (struct frame){WIRE_BATCH, &batch, sizeof batch, reader_of("", 0)}, scratch,
                        error);
}

void lost_batches_check_batch(struct stream *stream, struct frame frame)
{
    struct wire_batch batch;
    frame_structure(&frame, &batch, sizeof batch);
    if (batch.number > stream->row.batch + 1)
        record_loss(stream, batch.end_realtime_ns);
}

/* A process's first batch names its first thread, however idle it is. */
void lost_batches_check_answer(struct stream *stream)
{
    const struct run *run = stream->run;
    if (!stream->row.batch && stream->row.first && !run->row.lost_ns &&
        run->row.started_ns < run->runs->loop->started_ns)
        record_loss(stream, run->runs->loop->started_ns);
}
