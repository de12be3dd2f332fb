/* list: the runs, each with its processes and a timeline of its CPU use and memory.
 *
 * The answer is written as text, not built as JSON values, because the loop describes up to
 * thousands of runs for it. A worker then adds the timelines. */
#include "daemon/commands/commands.h"
#include "daemon/query/timeline.h"
#include "daemon/runs/recording.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/base/text.h"
#include "lib/base/timestamp.h"

enum {
    DEFAULT_POINTS = 60,
    MAX_TIMELINES = 100,
    /* Without a limit, every live run is listed, and this many that have ended. */
    ENDED_IN_ALL = 40,
    ENDED_OF_EACH_NAME = 10,
    ENDED_OF_ONE_NAME = 20,
};

struct listed_run {
    int64_t id;
    struct window stretch;
    size_t text_end;
};

struct listing {
    const char *name, *name_part;
    int64_t id, last_ns, limit, points;
    bool only_live;
    int64_t now_ns;

    struct pool names;
    ARRAY(size_t) ended_by_name;
    size_t ended, omitted;

    ARRAY(struct listed_run) runs;
    struct buffer text; /* each run's object, left open */
    struct parcels parcels;
};

static void free_listing(struct request *request)
{
    struct listing *listing = request->state;
    pool_free(&listing->names);
    ARRAY_FREE(&listing->ended_by_name);
    ARRAY_FREE(&listing->runs);
    buffer_free(&listing->text);
    parcels_free(&listing->parcels);
}

static const char *flag_text(bool flag)
{
    return flag ? "true" : "false";
}

static void add_seconds(struct buffer *out, uint64_t ns)
{
    unsigned long long milliseconds = ns / MILLISECOND + (ns % MILLISECOND >= MILLISECOND / 2);
    buffer_printf(out, "%llu.%03llu", milliseconds / 1000, milliseconds % 1000);
}

static void add_time(struct buffer *out, const char *key, bool is_known, int64_t ns)
{
    if (is_known)
        buffer_printf(out, ",\"%s\":\"%s\"", key, time_format_rfc3339(ns).text);
    else
        buffer_printf(out, ",\"%s\":null", key);
}

/* 0 is a size that is not known. */
static void add_size(struct buffer *out, const char *before, uint64_t bytes)
{
    if (bytes)
        buffer_printf(out, "%s%llu", before, (unsigned long long)bytes);
    else
        buffer_printf(out, "%snull", before);
}

static void add_process(struct buffer *out, const struct stream *stream, bool is_first)
{
    buffer_printf(out, "%s{\"pid\":%u,\"live\":%s,\"executable\":", is_first ? "" : ",",
                  stream->row.pid, flag_text(!stream->row.ended));
    text_add_json(out, stream->row.executable);
    buffer_printf(
        out, ",\"paused\":%s,\"cpu_seconds\":", flag_text(stream->is_paused && !stream->row.ended));
    add_seconds(out, stream->row.cpu_ns);
    add_size(out, ",\"resident_bytes\":", stream->resident_bytes);
    buffer_add(out, "}");
}

static int compare_ranks(const void *left, const void *right)
{
    const struct stream *a = *(const struct stream *const *)left;
    const struct stream *b = *(const struct stream *const *)right;
    return stream_is_listed_before(b, a) - stream_is_listed_before(a, b);
}

/* The live ones in order, then the few ended ones that matter most. */
static void add_processes(struct buffer *out, const struct run *run)
{
    AUTO_ARRAY ARRAY(const struct stream *) ended = {0};
    const struct stream *stream;
    size_t count = 0;
    TAILQ_FOREACH (stream, &run->streams, link) {
        if (!stream->row.ended)
            add_process(out, stream, !count++);
        else if (stream->row.first || stream->row.cpu_ns >= MEASURABLE_NS)
            out->failed |= !ARRAY_PUSH(&ended, stream);
    }
    ARRAY_SORT(&ended, compare_ranks);
    for (size_t i = 0; i < ended.count && i < MAX_LISTED_PROCESSES; i++)
        add_process(out, ended.items[i], !count++);
}

static void add_labels(struct buffer *out, struct bytes labels)
{
    for (struct reader in = reader_of(labels.data, labels.size); in.left;) {
        text_add_json(out, reader_text(&in));
        buffer_add(out, ":");
        text_add_json(out, reader_text(&in));
        buffer_add(out, in.left ? "," : "");
    }
}

static void add_run(struct buffer *out, const struct run *run)
{
    buffer_printf(out, "{\"id\":%lld,\"name\":", (long long)run->row.id);
    text_add_json(out, run->row.name);
    buffer_printf(out, ",\"user\":%u,\"live\":%s", (unsigned)run->row.owner,
                  flag_text(run_is_live(run)));
    add_time(out, "started", true, run->row.started_ns);
    add_time(out, "ended", !run_is_live(run), run->row.seen_ns);
    add_time(out, "reset", run->row.reset_ns != 0, run->row.reset_ns);
    buffer_printf(out, ",\"timed\":%s", flag_text(run->row.settings[SETTING_TIMING].generation));
    buffer_printf(out, ",\"paused\":%s,\"cpu_seconds\":", flag_text(run_is_paused(run, 0)));
    add_seconds(out, run->row.cpu_ns);
    add_size(out, ",\"resident_bytes\":", run->resident_bytes);
    buffer_add(out, ",\"labels\":{");
    add_labels(out, run->row.labels);
    buffer_add(out, "},\"processes\":[");
    add_processes(out, run);
    buffer_add(out, "],\"timeline\":");
}

static bool is_asked_for(const struct request *request, const struct run *run)
{
    const struct listing *listing = request->state;
    return run->row.joined && caller_may_read(&request->caller, run->row.owner) &&
           (!listing->name || !strcmp(listing->name, run->row.name)) &&
           (!listing->name_part || strcasestr(run->row.name, listing->name_part)) &&
           (!listing->id || listing->id == run->row.id) &&
           (!listing->only_live || run_is_live(run)) &&
           (!listing->last_ns || run_end_ns(run) >= listing->now_ns - listing->last_ns);
}

static bool has_room_for_ended(struct listing *listing, const struct run *run, size_t live)
{
    if (listing->limit)
        return live + listing->ended < (size_t)listing->limit;
    if (listing->name || listing->ended >= ENDED_IN_ALL)
        return listing->ended < ENDED_OF_ONE_NAME;
    uint32_t name = pool_intern(&listing->names, run->row.name, strlen(run->row.name));
    if (name == NO_ID ||
        (name == listing->ended_by_name.count && !ARRAY_PUSH(&listing->ended_by_name, 0)))
        listing->text.failed = true;
    return !listing->text.failed && listing->ended_by_name.items[name]++ < ENDED_OF_EACH_NAME;
}

static bool describe_runs(struct request *request)
{
    struct listing *listing = request->state;
    struct run *run;
    size_t live = 0;
    TAILQ_FOREACH (run, &request->runs->all, link)
        live += run_is_live(run) && is_asked_for(request, run);
    TAILQ_FOREACH_REVERSE (run, &request->runs->all, run_list, link) {
        if (!is_asked_for(request, run))
            continue;
        if (run_is_live(run) ? listing->limit && listing->runs.count >= (size_t)listing->limit
                             : !has_room_for_ended(listing, run, live)) {
            listing->omitted++;
            continue;
        }
        listing->ended += !run_is_live(run);
        add_run(&listing->text, run);
        struct window stretch = {
            later(run->row.started_ns, listing->last_ns ? listing->now_ns - listing->last_ns : 0),
            earlier(run_end_ns(run), listing->now_ns)};
        bool has_timeline = listing->points && listing->runs.count < MAX_TIMELINES;
        if ((has_timeline && !recording_cut_for_query(run)) ||
            !ARRAY_PUSH(&listing->runs,
                        (struct listed_run){run->row.id, stretch, listing->text.size}))
            return false;
    }
    return !listing->text.failed;
}

static void add_timeline(struct buffer *out, struct view *view, const struct listed_run *run,
                         size_t points)
{
    struct timeline timeline = {.stretch = run->stretch, .points = points};
    out->failed |= !timeline_fill(&timeline, view, run->id);
    buffer_printf(out, "{\"from\":\"%s\",", time_format_rfc3339(timeline.stretch.from_ns).text);
    buffer_printf(out, "\"to\":\"%s\",\"cpu_seconds\":[",
                  time_format_rfc3339(timeline.stretch.to_ns).text);
    for (size_t i = 0; i < points; i++)
        buffer_printf(out, "%s%.4g", i ? "," : "", timeline.cpu_seconds[i]);
    buffer_add(out, "],\"resident_bytes\":[");
    for (size_t i = 0; i < points; i++)
        add_size(out, i ? "," : "", timeline.resident_bytes[i]);
    buffer_add(out, "]}");
}

static bool write_answer(struct request *request, struct error *error)
{
    const struct listing *listing = request->state;
    struct buffer *out = &request->body;
    struct view view;
    if (!view_open(&view, request->archive->store, &listing->parcels, error))
        return false;
    buffer_add(out, "{\"runs\":[");
    for (size_t i = 0, start = 0; i < listing->runs.count; i++) {
        const struct listed_run *run = &listing->runs.items[i];
        buffer_add(out, i ? "," : "");
        buffer_append(out, listing->text.data + start, run->text_end - start);
        start = run->text_end;
        if (listing->points && i < MAX_TIMELINES)
            add_timeline(out, &view, run, (size_t)listing->points);
        else
            buffer_add(out, "null");
        buffer_add(out, "}");
    }
    buffer_printf(out, "],\"omitted\":%zu}", listing->omitted);
    return view_close(&view, error);
}

bool command_list(struct request *request, struct error *error)
{
    const json_t *message = request->message;
    struct listing *listing = request_state(request, sizeof *listing, free_listing);
    if (!listing)
        return error_no_memory(error);
    listing->points = DEFAULT_POINTS;
    listing->now_ns = realtime_ns();
    if (!field_read_text(message, "name", &listing->name, error) ||
        !field_read_text(message, "name_contains", &listing->name_part, error) ||
        !field_read_integer(message, "id", 1, INT64_MAX, &listing->id, error) ||
        !field_read_duration(message, "last", &listing->last_ns, error) ||
        !field_read_integer(message, "limit", 1, INT64_MAX, &listing->limit, error) ||
        !field_read_integer(message, "points", 0, MAX_TIMELINE_POINTS, &listing->points, error) ||
        !field_read_flag(message, "live", &listing->only_live, error))
        return false;
    if (!describe_runs(request) ||
        (listing->points && !outbox_snapshot(request->runs->outbox, &listing->parcels)))
        return error_no_memory(error);
    return request_work(request, request->requests->quick_workers, write_answer);
}
