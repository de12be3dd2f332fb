/* Records which code a batch counted and for how long, so that reports can tell what its counts
 * leave out. */
#include "daemon/ingest/plan.h"
#include "daemon/runs/counted.h"

bool plan_counted_code(struct ingest *ingest, const struct frame *frame)
{
    struct wire_counted counted;
    frame_structure(frame, &counted, sizeof counted);
    struct series_key key = {
        SERIES_COUNTED_CODE, thread_of(ingest, 0), location_of(ingest, counted.base),
        catalog_text(ingest->catalog, (const char *)frame->tail.next, frame->tail.left)};
    return plan_sum(ingest, key, (struct amounts){1, 0});
}

/* A forked child counts what its parent did, before it has been told anything. */
static uint32_t choice_of(struct ingest *ingest)
{
    const struct stream *stream = ingest->stream;
    AUTO_BUFFER struct buffer wanted = {0};
    const char *choice = stream->choice;
    if (!choice)
        choice = counted_choice(stream, &wanted)
                     ? buffer_text(&wanted)
                     : setting_text(&stream->run->row.settings[SETTING_COUNTING]);
    return wanted.failed ? NO_ID : catalog_text(ingest->catalog, choice, strlen(choice));
}

/* It has been told to count, and patched nothing, as when it was built with -pg. */
static bool has_nothing_to_count(const struct stream *stream)
{
    const struct run *run = stream->run;
    if (stream->choice)
        return !*stream->choice;
    return run->counts_from_launch && !run->row.settings[SETTING_COUNTING].generation &&
           !stream->has_own_choice;
}

/* Adds to the time with counting on or off. Paused time is neither, since it has no samples.
 * Nor is that of a brief process that counted nothing, of which a run may have millions. */
bool plan_counted_time(struct ingest *ingest)
{
    uint64_t ns = interval(ingest->batch.start_ns, ingest->batch.end_ns);
    bool is_on = ingest->batch.flags & WIRE_BATCH_COUNTING;
    if ((ingest->batch.flags & WIRE_BATCH_PAUSED) ||
        (!is_on && (is_whole_life(ingest) || has_nothing_to_count(ingest->stream))))
        return true;
    if (is_on || ingest->stream->choice_matches_nothing)
        return plan_for_process(ingest, SERIES_COUNTING, choice_of(ingest),
                                (struct amounts){ns, 0});
    return plan_for_process(ingest, SERIES_COUNTING, 0, (struct amounts){0, ns});
}
