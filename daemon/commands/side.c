/* Reads a selection's window, and finds the runs that it touches. */
#include "daemon/commands/side.h"

#include "daemon/commands/counting.h"
#include "lib/base/fields.h"
#include "lib/base/timestamp.h"
#include "lib/profile/notes.h"

static bool read_window(struct side *side, struct error *error)
{
    const json_t *message = side->message;
    int64_t now_ns = realtime_ns(), last_ns = 0;
    struct window *window = &side->window;
    *window = (struct window){0, FOREVER};
    if (!field_read_time(message, "from", now_ns, &window->from_ns, error) ||
        !field_read_time(message, "to", now_ns, &window->to_ns, error) ||
        !field_read_duration(message, "last", &last_ns, error) ||
        !field_read_duration(message, "for", &side->for_ns, error))
        return false;
    bool has_from = field_is_given(message, "from");
    side->has_window = has_from || window->to_ns != FOREVER || last_ns;
    if ((side->for_ns && side->has_window) || (last_ns && has_from))
        return error_set(
            error, ERROR_USAGE,
            "\"for\" goes with no other window, and \"last\" does not go with \"from\"");
    if (side->for_ns > MAX_STRETCH_SECONDS * SECOND)
        return error_set(error, ERROR_LIMIT, "--for waits %s at most. Ask afterwards with --last",
                         duration_format(MAX_STRETCH_SECONDS * SECOND).text);
    if (last_ns)
        window->from_ns = later(earlier(window->to_ns, now_ns) - last_ns, 0);
    return !has_from || window->from_ns < window->to_ns ||
           error_set(error, ERROR_USAGE, "the window ends at %s, which is not after its start",
                     time_format_zoned(window->to_ns).text);
}

bool side_read(struct side *side, const struct request *request, json_t *message,
               struct error *error)
{
    side->message = message;
    if (!selection_from_json(&side->selection, message, error) || !read_window(side, error) ||
        !field_read_flag(message, "count", &side->counts, error) ||
        (side->counts && !counting_read_choice(message, &side->functions, error)))
        return false;
    if (side->counts && !side->for_ns)
        return error_set(error, ERROR_USAGE, "\"count\" needs \"for\"");
    return target_find(&side->target, request, message, side->has_window, error) &&
           (!side->for_ns || target_check_live(&side->target, request->runs, "wait for", error)) &&
           (!side->counts || target_check_changeable(&side->target, request, error));
}

static bool add_run(struct side *side, const struct run *run, struct window life)
{
    struct scope *scope = &side->scope;
    struct scope_run added = {.id = run->row.id, .life = life, .window = side->window};
    if (!side->has_window && !side->for_ns)
        added.window.from_ns = run->row.reset_ns;
    buffer_append(&added.labels, run->row.labels.data, run->row.labels.size);
    const struct stream *stream;
    TAILQ_FOREACH (stream, &run->streams, link) {
        scope->last_flags |= stream->last_flags;
        scope->leaves_out_processes |= scope->pid && stream->row.pid != scope->pid;
        if (scope->wants_heap && target_includes(&side->target, stream))
            added.labels.failed |= !ARRAY_PUSH(&added.live_streams, stream->row.id);
    }
    if (!added.labels.failed && ARRAY_PUSH(&scope->runs, added))
        return true;
    buffer_free(&added.labels);
    ARRAY_FREE(&added.live_streams);
    return false;
}

/* The runs that went with a store are not known, so any window that reaches back may lack some. */
static void note_loss(const struct side *side, struct request *request)
{
    int64_t until_ns = request->runs->outbox->progress.lost_ns;
    if (!side->has_window || until_ns <= side->window.from_ns)
        until_ns = 0;
    ARRAY_EACH (run, &side->scope.runs) {
        int64_t lost_ns = run_with_id(request->runs, run->id)->row.lost_ns;
        if (lost_ns > run->window.from_ns)
            until_ns = later(until_ns, lost_ns);
    }
    if (until_ns)
        request_note(request,
                     HISTORY_LOST_NOTE "%s was lost when gprofd's store was deleted, replaced or "
                                       "damaged, so figures may be too low.",
                     time_format_zoned(until_ns).text);
}

static bool ended_abruptly(const struct stream *stream, struct window window)
{
    return stream->row.ended && !stream->row.finished && stream->row.seen_ns >= window.from_ns &&
           stream->row.seen_ns - SECOND < window.to_ns;
}

static void note_abrupt_ends(const struct side *side, struct request *request)
{
    size_t count = 0;
    uint32_t pid = 0;
    ARRAY_EACH (run, &side->scope.runs) {
        const struct stream *stream;
        TAILQ_FOREACH (stream, &run_with_id(request->runs, run->id)->streams, link)
            if ((!side->scope.pid || stream->row.pid == side->scope.pid) &&
                ended_abruptly(stream, run->window) && !count++)
                pid = stream->row.pid;
    }
    if (count)
        request_note(request,
                     "Process %u%s ended without a last report, as Go programs and killed ones do, "
                     "so up to half a second before that may be left out.",
                     pid, count > 1 ? " and others" : "");
}

static bool refuse_window(const struct side *side, struct window all, struct error *error)
{
    if (!side->scope.name.size)
        return error_set(error, ERROR_NOT_FOUND, "that run has just been forgotten");
    bool is_between = side->window.from_ns > all.from_ns && side->window.to_ns < all.to_ns;
    return error_set(error, ERROR_NO_DATA,
                     "%s was not running in that window. It has data from %s to %s%s",
                     side->scope.name.data, time_format_zoned(all.from_ns).text,
                     time_format_zoned(all.to_ns).text,
                     is_between ? ", with gaps that `gprofctl list` shows" : "");
}

static void note_absences(const struct scope *scope, struct request *request)
{
    struct window covered = NO_WINDOW;
    ARRAY_EACH (run, &scope->runs)
        covered = window_spanning(covered, window_overlap(run->life, run->window));
    AUTO_BUFFER struct buffer note = {0};
    absences_describe(request->runs->absences, covered, &note);
    if (note.size)
        request_note(request, "%s", buffer_text(&note));
}

bool side_make_scope(struct side *side, struct request *request, int64_t now_ns,
                     struct error *error)
{
    struct scope *scope = &side->scope;
    *scope =
        (struct scope){.pid = side->target.pid, .now_ns = now_ns, .has_window = side->has_window};
    scope->wants_heap = side->keeps_every_metric || metrics[side->selection.metric].is_of_heap;
    scope->leaves_out_processes = field_is_given(side->message, "process");
    struct window all = NO_WINDOW;
    const struct user *owner = NULL;
    bool is_shared = false;
    ARRAY_EACH (id, &side->target.runs) {
        const struct run *run = run_with_id(request->runs, *id);
        if (!run)
            continue;
        struct window life = {run->row.started_ns, run_is_live(run) ? now_ns : run->row.seen_ns};
        all = window_spanning(all, life);
        if (!scope->name.size)
            buffer_add(&scope->name, run->row.name);
        if (side->has_window &&
            (life.to_ns <= side->window.from_ns || life.from_ns > side->window.to_ns))
            continue;
        if (!add_run(side, run, life))
            return error_no_memory(error);
        scope->is_paused |=
            run_is_paused(run, scope->pid) && (side->for_ns || side->window.to_ns >= now_ns);
        is_shared |= owner && owner != run->owner;
        owner = run->owner;
    }
    if (scope->name.failed)
        return error_no_memory(error);
    note_loss(side, request);
    note_abrupt_ends(side, request);
    if (is_shared)
        request_note(request, "These runs belong to different users. To see one, give its @ID.");
    note_absences(scope, request);
    return scope->runs.count || refuse_window(side, all, error);
}

void side_free(struct side *side)
{
    json_decref(side->message);
    target_free(&side->target);
    scope_free(&side->scope);
}
