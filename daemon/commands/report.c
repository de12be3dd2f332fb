/* flat, graph, threads, timeline, annotate, profile and diff: the requests that sum history.
 *
 * The loop finds the target, brings it up to date, waits out any "for", and copies what a worker
 * needs. The worker gathers, names and selects the profile, and makes the answer. */
#include "daemon/commands/commands.h"
#include "daemon/commands/counting.h"
#include "daemon/commands/lease.h"
#include "daemon/commands/side.h"
#include "daemon/commands/timing.h"
#include "daemon/modules/module_store.h"
#include "daemon/runs/recording.h"
#include "daemon/runs/timed.h"
#include "lib/analysis/answers.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/profile/notes.h"
#include "lib/profile/points.h"
#include "lib/profile/timed_stacks.h"

struct report {
    const struct answer *answer; /* NULL for a diff, and for a request with its own writer */
    struct side sides[DIFF_SIDES];
    size_t side_count;
    struct side *waiting; /* a side that has a "for", or NULL */
    int64_t points;       /* of a timeline, or 0 for none */
    bool is_timeline;     /* nothing else is wanted */
    struct buffer timing_rules;
    struct lease counting, timing;
    struct parcels parcels;
};

static void free_report(struct request *request)
{
    struct report *report = request->state;
    lease_release(&report->counting, request->runs, NULL);
    lease_release(&report->timing, request->runs, NULL);
    buffer_free(&report->timing_rules);
    for (size_t i = 0; i < DIFF_SIDES; i++)
        side_free(&report->sides[i]);
    parcels_free(&report->parcels);
}

static bool name_and_select(struct request *request, const struct side *side,
                            struct profile *profile, struct error *error)
{
    const struct report *report = request->state;
    for (struct reader in = reader_of(request->notes.data, request->notes.size); in.left;)
        profile_note(profile, "%s", reader_text(&in));
    unsigned detail =
        request->detail | side->selection.detail | (report->answer ? report->answer->detail : 0);
    return module_store_symbolize(request->archive->modules, profile, detail, error) &&
           selection_apply(&side->selection, profile, error);
}

/* Naming can be slow, so the view stays open meanwhile only if it must be read again. */
static struct profile *gather_side(struct request *request, const struct side *side,
                                   struct error *error)
{
    const struct report *report = request->state;
    struct view view;
    if (!view_open(&view, request->archive->store, &report->parcels, error))
        return NULL;
    CLEANUP(origins_free) struct sample_origins origins = {0};
    AUTO_PROFILE struct profile *profile =
        gather_profile(&view, &side->scope, report->points ? &origins : NULL, error);
    bool is_whole = profile, by_calls = selection_is_by_calls(&side->selection);
    if (is_whole && report->points)
        is_whole = name_and_select(request, side, profile, error) &&
                   moments_fill(profile, &view, &origins, (size_t)report->points,
                                !report->is_timeline || by_calls, error) &&
                   gather_resident(profile, &view, &side->scope, error);
    if (is_whole && report->points && by_calls)
        timed_moments_replace(profile);
    if (!view_close(&view, error) || !is_whole)
        return NULL;
    return report->points || name_and_select(request, side, profile, error) ? TAKE(profile) : NULL;
}

static bool make_answer(struct request *request, struct error *error)
{
    const struct report *report = request->state;
    AUTO_PROFILE struct profile *first = gather_side(request, &report->sides[0], error);
    if (!first)
        return false;
    if (request->writer)
        return request->writer(first, request->message, &request->body, error);
    json_t *answer = NULL;
    if (report->answer) {
        answer = report->answer->build(first, request->message, error);
    } else {
        AUTO_PROFILE struct profile *second = gather_side(request, &report->sides[DIFF_NEW], error);
        answer = second ? answer_diff(first, second, request->message, error) : NULL;
    }
    return answer && request_reply(request, answer, error);
}

static bool hand_over(struct request *request, struct error *error)
{
    (void)error;
    return request_work(request, request->requests->workers, make_answer);
}

static void note_gaps(struct request *request)
{
    const struct order_result *result = &request->order.result;
    if (result->silent)
        request_note(request,
                     "Process %u%s did not answer, and may be stopped, so its last moments may be "
                     "missing.",
                     result->silent_pid, result->silent > 1 ? " and others" : "");
    if (outbox_size(request->runs->outbox) >= MAX_UNSTORED_SIZE)
        request_note(request, HISTORY_DROPPED_NOTE "fast enough or at all, so the latest samples "
                                                   "are being dropped. See `gprofctl status`.");
}

/* Ends the targets' open slices. */
static bool include_runs(struct request *request, struct error *error)
{
    const struct report *report = request->state;
    for (size_t i = 0; i < report->side_count; i++) {
        ARRAY_EACH (id, &report->sides[i].target.runs) {
            struct run *run = run_with_id(request->runs, *id);
            if (run && !recording_cut_for_query(run))
                return error_no_memory(error);
        }
    }
    return true;
}

static bool take_snapshot(struct request *request, struct error *error)
{
    struct report *report = request->state;
    int64_t now_ns = realtime_ns();
    for (size_t i = 0; i < report->side_count; i++) {
        struct side *side = &report->sides[i];
        if (side->for_ns)
            side->window = (struct window){request->exact_from_ns, now_ns};
        if (selection_is_by_calls(&side->selection) || report->answer == answer_find("latency"))
            timing_add_notes(request, &side->target);
        if (!side_make_scope(side, request, now_ns, error))
            return false;
    }
    note_gaps(request);
    if (!include_runs(request, error))
        return false;
    if (!outbox_snapshot(request->runs->outbox, &report->parcels))
        return error_no_memory(error);
    if (!report->counting.runs.count && !report->timing.runs.count)
        return hand_over(request, error);
    request_wait_for_order(request, hand_over);
    lease_release(&report->counting, request->runs, &request->order);
    lease_release(&report->timing, request->runs, &request->order);
    return true;
}

static bool flush(struct request *request, request_step *next, struct error *error)
{
    const struct report *report = request->state;
    request_wait_for_order(request, next);
    for (size_t i = 0; i < report->side_count; i++)
        if (!target_flush(&report->sides[i].target, request, error))
            return false;
    return true;
}

static bool end_stretch(struct request *request, struct error *error)
{
    agents_catch_up(request->requests->agents);
    return flush(request, take_snapshot, error);
}

static bool begin_stretch(struct request *request, struct error *error)
{
    const struct report *report = request->state;
    const struct side *side = report->waiting;
    if (report->timing.runs.count && !timing_check(request, error))
        return false;
    /* So that no slice lies across the start. */
    if (!include_runs(request, error))
        return false;
    request->exact_from_ns = realtime_ns();
    return request_wait(request, side->for_ns, end_stretch);
}

static bool begin_timing(struct request *request, struct error *error)
{
    struct report *report = request->state;
    const struct side *side = report->waiting;
    if (side->counts && !counting_is_built_in(request->runs, &side->target) &&
        !counting_check(request, &side->target, side->functions, error))
        return false;
    if (!report->timing_rules.size)
        return begin_stretch(request, error);
    return request_wait_for_order(request, begin_stretch) &&
           lease_take(&report->timing, request, &side->target,
                      (struct operation){WIRE_OP_TIME, 1, report->timing_rules.data}, error);
}

static bool begin_counting(struct request *request, struct error *error)
{
    struct report *report = request->state;
    request_wait_for_order(request, begin_timing);
    for (size_t i = 0; i < report->side_count; i++) {
        const struct side *side = &report->sides[i];
        if (side->counts &&
            !lease_take(&report->counting, request, &side->target,
                        (struct operation){WIRE_OP_COUNT, 1, side->functions}, error))
            return false;
    }
    return true;
}

/* Takes the message, which is NULL if making it failed. */
static bool add_side(struct request *request, json_t *message, struct error *error)
{
    struct report *report = request->state;
    struct side *side = &report->sides[report->side_count++];
    if (!message || !side_read(side, request, message, error))
        return false;
    if (side->for_ns)
        report->waiting = side;
    if (!field_is_given(message, "time"))
        return true;
    if (!side->for_ns)
        return error_set(error, ERROR_USAGE, "\"time\" needs \"for\"");
    return timed_read_rules(message, "time", true, &report->timing_rules, error) &&
           target_check_changeable(&side->target, request, error);
}

static bool start(struct request *request, struct error *error)
{
    const struct report *report = request->state;
    if (!report->waiting)
        return flush(request, take_snapshot, error);
    return flush(request, report->waiting->counts ? begin_counting : begin_timing, error);
}

bool command_report(struct request *request, struct error *error)
{
    struct report *report = request_state(request, sizeof *report, free_report);
    if (!report)
        return error_no_memory(error);
    if (!request->writer)
        report->answer =
            answer_find(json_string_value(json_object_get(request->message, "command")));
    if (!request->writer && !report->answer)
        return error_set(error, ERROR_FAILED, "this daemon was built without that report");
    report->sides[0].keeps_every_metric = report->answer == answer_find("profile");
    report->is_timeline = report->answer == answer_find("timeline");
    report->points = report->is_timeline ? DEFAULT_POINTS : 0;
    return field_read_integer(request->message, "points", 1, MAX_POINTS, &report->points, error) &&
           add_side(request, json_incref(request->message), error) && start(request, error);
}

bool command_diff(struct request *request, struct error *error)
{
    if (!request_state(request, sizeof(struct report), free_report))
        return error_no_memory(error);
    return add_side(request, diff_side_request(request->message, DIFF_BASE, error), error) &&
           add_side(request, diff_side_request(request->message, DIFF_NEW, error), error) &&
           start(request, error);
}
