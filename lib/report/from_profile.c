/* Fills a report from stacks. Options that regroup or leave out time are applied to the profile's
 * own frames and samples, so that the figures come from the same analysis as every other view. */
#include "lib/report/from_profile.h"

#include "lib/analysis/call_graph.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/symbolize.h"

/* Rows and the profile's functions have the same ids throughout. */

unsigned report_detail(const struct report_options *options)
{
    bool lines = options->by_line || options->file_names || options->prints[PART_COUNTS] ||
                 options->prints[PART_SOURCE];
    ARRAY_EACH (symspec, &options->symspecs)
        lines |= strpbrk(symspec->text, ".:") || strspn(symspec->text, "0123456789");
    bool unused = options->unused || options->prints[PART_SOURCE];
    return (lines ? SYMBOLIZE_LINES : 0U) | (unused ? SYMBOLIZE_UNUSED : 0U);
}

static void add_function_rows(struct report *report, const struct profile *profile)
{
    ARRAY_EACH (function, &profile->functions) {
        const char *name = profile_text(profile, function->key.name);
        uint32_t id = (uint32_t)(function - profile->functions.items);
        bool is_whole = is_counted_throughout(profile_function_counted_share(profile, id));
        report_add_row(
            report, (struct report_row){
                        .name = name,
                        .symbol = function->symbol ? profile_text(profile, function->symbol) : name,
                        .file = profile_text(profile, function->file),
                        .line = function->line,
                        .address = function->address,
                        .local = function->local,
                        .entry = true,
                        .counted = function->counted,
                        .partly_counted = !is_whole,
                    });
    }
}

struct line_row {
    struct profile_frame key;
    uint32_t row_plus_one;
};

/* A function of the profile that stands for one line of another. */
static uint32_t add_line_row(struct report *report, struct profile *profile,
                             const struct profile_frame *frame, uint64_t address)
{
    struct report_row row = report->rows.items[frame->function];
    row.file = profile_text(profile, frame->file);
    row.line = frame->line;
    row.address = address;
    row.entry = false;

    struct function_key unique = {(uint32_t)profile->functions.count, NO_ID};
    if (!TABLE_INTERN(&profile->functions, &unique))
        return NO_ID;
    return report_add_row(report, row);
}

/* A function's own row keeps its calls, and the code that has no line. */
static bool split_into_lines(struct report *report, struct profile *profile)
{
    AUTO_TABLE TABLE(struct line_row) lines = {0};
    AUTO_FREE bool *is_entry = calloc(profile->locations.count + 1, sizeof *is_entry);
    size_t functions = profile->functions.count;
    if (!is_entry)
        return false;
    ARRAY_EACH (arc, &profile->arcs)
        is_entry[arc->key.callee] = true;

    ARRAY_EACH (location, &profile->locations) {
        if (is_entry[location - profile->locations.items])
            continue;
        for (uint32_t i = 0; i < location->frame_count; i++) {
            struct profile_frame *frame = &profile->frames.items[location->first_frame + i];
            const struct profile_function *function = &profile->functions.items[frame->function];
            if (!frame->line || frame->function >= functions ||
                (frame->line == function->line && frame->file == function->file))
                continue;
            struct line_row *line = TABLE_INTERN(&lines, frame);
            if (line && !line->row_plus_one)
                line->row_plus_one =
                    add_line_row(report, profile, frame, location->key.address) + 1;
            if (!line || !line->row_plus_one)
                return false;
            frame->function = line->row_plus_one - 1;
        }
    }
    return true;
}

static const struct report_row *row_of(const struct report *report, const struct profile *profile,
                                       uint32_t location)
{
    return &report->rows.items[profile_outer_frame(profile, location)->function];
}

/* Takes static functions off the stacks, which leaves their time with their callers. */
static bool skip_static_frames(const struct report *report, struct profile *profile)
{
    size_t stacks = profile->stacks.count, samples = profile->samples.count;
    AUTO_FREE uint32_t *shortened = calloc(stacks + 1, sizeof *shortened);
    if (!shortened)
        return false;
    for (size_t stack = 0; stack < stacks; stack++) {
        struct stack_key at = profile->stacks.items[stack].key;
        uint32_t parent = at.parent == NO_ID ? NO_ID : shortened[at.parent];
        bool skipped = parent != NO_ID && row_of(report, profile, at.location)->local;
        shortened[stack] = skipped ? parent : profile_stack(profile, parent, at.location);
    }
    for (size_t i = 0; i < samples && !profile->failed; i++) {
        struct profile_sample moved = profile->samples.items[i];
        if (moved.key.stack >= stacks)
            continue;
        profile->samples.items[i].amount = profile->samples.items[i].count = 0;
        moved.key.stack = shortened[moved.key.stack];
        profile_add_sample(profile, moved.key, moved.amount, moved.count);
    }
    ARRAY_EACH (arc, &profile->arcs)
        if (row_of(report, profile, arc->key.callee)->local)
            arc->count = 0;
    return !profile->failed;
}

static void drop_unwanted_leaves(const struct report *report, struct profile *profile)
{
    ARRAY_EACH (sample, &profile->samples) {
        uint32_t leaf = profile->stacks.items[sample->key.stack].key.location;
        uint32_t function = profile_inner_frame(profile, leaf)->function;
        if (!report_wants(report, &report->rows.items[function], PART_FLAT))
            sample->amount = sample->count = 0;
    }
}

/* On each stack, the innermost function that a symspec names decides whether its time counts. */
static bool drop_unwanted_stacks(const struct report *report, struct profile *profile)
{
    const unsigned bit = 1U << PART_TIME;
    AUTO_FREE bool *wanted = calloc(profile->stacks.count + 1, sizeof *wanted);
    if (!wanted)
        return false;
    for (size_t stack = 0; stack < profile->stacks.count; stack++) {
        struct stack_key at = profile->stacks.items[stack].key;
        wanted[stack] = at.parent == NO_ID ? !(report->narrowed & bit) : wanted[at.parent];
        uint32_t count;
        const struct profile_frame *frames = profile_shown_frames(profile, at.location, &count);
        while (count--) {
            const struct report_row *row = &report->rows.items[frames[count].function];
            if ((row->named | row->barred) & bit)
                wanted[stack] = row->named & bit;
        }
    }
    ARRAY_EACH (sample, &profile->samples)
        if (!wanted[sample->key.stack])
            sample->amount = sample->count = 0;
    return true;
}

static bool add_flat_times(struct report *report, const struct profile *profile)
{
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    if (!call_graph_build_rows(&graph, profile))
        return false;
    for (size_t id = 0; id < graph.rows.count; id++) {
        const struct call_row *measured = &graph.rows.items[id];
        struct report_row *row = &report->rows.items[id];
        row->self = (double)measured->self;
        row->children = (double)(measured->total - measured->self);
        row->counted |= measured->counted;
    }
    report->flat_total = (double)graph.total;
    return true;
}

static bool add_graph(struct report *report, const struct profile *profile)
{
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    if (!call_graph_build(&graph, profile))
        return false;
    ARRAY_EACH (edge, &graph.edges) {
        if (report->options->no_static && report->rows.items[edge->key.caller].local &&
            !edge->total)
            continue;
        struct report_arc *arc =
            report_add_calls(report, edge->key.caller, edge->key.callee, edge->calls);
        if (!arc)
            return false;
        arc->self = (double)edge->self;
        arc->children = (double)(edge->total - edge->self);
    }
    for (size_t id = 0; id < graph.rows.count; id++) {
        const struct call_row *measured = &graph.rows.items[id];
        struct report_row *row = &report->rows.items[id];
        row->calls = measured->calls;
        row->recursive_calls = measured->recursive_calls;
        row->graph_self = (double)measured->self;
        row->graph_children = (double)(measured->total - measured->self);
    }
    report->graph_total = (double)graph.total;
    return true;
}

/* A stack leaves a cycle at most once, so the arcs that leave it count each sample once. */
static void add_cycle_times(struct report *report)
{
    struct report_row *rows = report->rows.items;
    for (size_t id = 0; id < report->first_cycle; id++)
        if (rows[id].group != id)
            rows[rows[id].group].graph_self += rows[id].graph_self;
    ARRAY_EACH (arc, &report->arcs) {
        struct report_row *group = &rows[rows[arc->key.caller].group];
        if (report_is_cycle(report, group) && !report_is_internal(report, arc))
            group->graph_children += arc->self + arc->children;
    }
}

static bool add_blocks(struct report *report, const struct profile *profile)
{
    AUTO_FREE uint64_t *counts = profile_block_counts(profile);
    if (!counts)
        return false;
    ARRAY_EACH (line, &profile->block_lines) {
        struct report_block block = {
            .row = line->frame.function,
            .file = report_text(report, profile_text(profile, line->frame.file)),
            .line = line->frame.line,
            .address = profile->locations.items[line->location].key.address,
            .count = counts[line->location],
        };
        if (!ARRAY_PUSH(&report->blocks, block))
            return false;
    }
    return true;
}

static bool build(struct report *report, struct profile *profile)
{
    const struct report_options *options = report->options;
    add_function_rows(report, profile);
    if (report->failed || (options->no_static && !skip_static_frames(report, profile)) ||
        (options->by_line && !(add_blocks(report, profile) && split_into_lines(report, profile))))
        return false;
    report_match_symspecs(report);
    drop_unwanted_leaves(report, profile);
    if (!add_flat_times(report, profile) || !drop_unwanted_stacks(report, profile) ||
        !add_graph(report, profile))
        return false;
    report_find_cycles(report);
    if (report->failed)
        return false;
    report_choose_graph(report);
    add_cycle_times(report);
    return true;
}

bool report_from_profile(struct report *report, struct profile *profile, struct error *error)
{
    report->measured = true;
    report->ticks_per_second = 1e9;
    report->sample_seconds = 1.0 / (profile->rate_hz ? profile->rate_hz : 100);
    report->bin_bytes = 1;
    ARRAY_EACH (sample, &profile->samples)
        report->sampled |= sample->key.metric == profile->metric && sample->count;
    return build(report, profile) || error_no_memory(error);
}
