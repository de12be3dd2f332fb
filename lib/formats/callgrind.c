/* Writes the callgrind format: sums costs by line and by call site, then prints each function's.
 *
 * Readers take a function's inclusive cost to be the sum over the calls into it. So a sample is
 * charged only to the outermost call of each function on its stack, and every stack starts from one
 * made-up function. Inclusive costs are then those of the flat profile, with recursion too. */
#include "lib/formats/callgrind.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/base/timestamp.h"

#define ROOT_NAME "[all]"

/* The time of one line, or of the calls that it makes to one function. */
struct cost {
    struct cost_key {
        uint32_t function;
        uint32_t callee; /* NO_ID for the line's own time */
        uint32_t line;
    } key;
    uint64_t amount;
    uint64_t calls;
};

/* A line from which a caller's calls to a callee were counted. */
struct counted_call {
    struct call_key {
        uint32_t caller;
        uint32_t callee;
    } key;
    uint32_t line;
};

struct function {
    const char *name;
    uint32_t module_path;
    uint32_t file;
    uint32_t line;
    size_t last_sample; /* the last, from 1, that had it on its stack */
    bool introduced;
};

enum { INTRODUCED_AS_FILE = 1 << 0, INTRODUCED_AS_OBJECT = 1 << 1 };

struct writer {
    const struct profile *profile;
    struct buffer *out;
    struct function *functions; /* the profile's, then the root */
    uint32_t root;
    uint8_t *introduced; /* by string */
    TABLE(struct cost) costs;
    TABLE(struct counted_call) counted_calls;
    ARRAY(const struct profile_frame *) frames; /* of one stack, leaf first */
    uint64_t total;
};

static void writer_free(struct writer *writer)
{
    free(writer->functions);
    free(writer->introduced);
    table_free(&writer->costs);
    table_free(&writer->counted_calls);
    ARRAY_FREE(&writer->frames);
}

static bool writer_init(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    writer->root = (uint32_t)profile->functions.count;
    writer->functions = calloc(profile->functions.count + 1, sizeof *writer->functions);
    writer->introduced = calloc(profile->strings.entries.count, 1);
    if (!writer->functions || !writer->introduced)
        return false;
    for (uint32_t id = 0; id < writer->root; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        writer->functions[id] = (struct function){.name = profile_function_name(profile, id),
                                                  .module_path = function->key.module_path,
                                                  .file = function->file,
                                                  .line = function->line};
    }
    writer->functions[writer->root].name = ROOT_NAME;
    ARRAY_EACH (frame, &profile->frames)
        if (!writer->functions[frame->function].file)
            writer->functions[frame->function].file = frame->file;
    return true;
}

/* Readers split a function whose lines are in several files, so those go to its first line. */
static uint32_t line_of(const struct writer *writer, const struct profile_frame *frame)
{
    const struct function *function = &writer->functions[frame->function];
    return frame->line && frame->file == function->file ? frame->line : function->line;
}

static bool add_cost(struct writer *writer, struct cost_key key, uint64_t amount, uint64_t calls)
{
    struct cost *cost = TABLE_INTERN(&writer->costs, &key);
    if (!cost)
        return false;
    cost->amount += amount;
    cost->calls += calls;
    return true;
}

static bool add_arc(struct writer *writer, const struct profile_arc *arc)
{
    const struct profile_frame *caller = profile_inner_frame(writer->profile, arc->key.caller);
    const struct profile_frame *callee = profile_outer_frame(writer->profile, arc->key.callee);
    struct call_key call = {caller->function, callee->function};
    struct counted_call *counted = TABLE_INTERN(&writer->counted_calls, &call);
    if (!counted)
        return false;
    counted->line = line_of(writer, caller);
    return add_cost(writer, (struct cost_key){call.caller, call.callee, counted->line}, 0,
                    arc->count);
}

/* Time under a call that began before the window joins a line whose calls were counted, where it
 * adds no call of its own. */
static bool add_time_in_call(struct writer *writer, struct cost_key key, uint64_t amount)
{
    if (!TABLE_FIND(&writer->costs, &key)) {
        struct call_key call = {key.function, key.callee};
        const struct counted_call *counted = TABLE_FIND(&writer->counted_calls, &call);
        if (counted)
            key.line = counted->line;
    }
    return add_cost(writer, key, amount, 0);
}

static bool gather_frames(struct writer *writer, uint32_t stack)
{
    const struct profile *profile = writer->profile;
    writer->frames.count = 0;
    for (; stack != NO_ID; stack = profile->stacks.items[stack].key.parent) {
        uint32_t location = profile->stacks.items[stack].key.location;
        const struct profile_frame *outer = profile_outer_frame(profile, location);
        for (const struct profile_frame *frame = profile_inner_frame(profile, location);
             frame <= outer; frame++)
            if (!ARRAY_PUSH(&writer->frames, frame))
                return false;
    }
    return true;
}

static bool add_sample(struct writer *writer, const struct profile_sample *sample, size_t number)
{
    if (!gather_frames(writer, sample->key.stack))
        return false;
    struct cost_key at = {writer->root, NO_ID, 0};
    for (size_t i = writer->frames.count; i-- > 0;) {
        const struct profile_frame *frame = writer->frames.items[i];
        struct function *function = &writer->functions[frame->function];
        at.callee = frame->function;
        if (!add_time_in_call(writer, at, function->last_sample == number ? 0 : sample->amount))
            return false;
        function->last_sample = number;
        at = (struct cost_key){frame->function, NO_ID, line_of(writer, frame)};
    }
    writer->total += sample->amount;
    return add_cost(writer, at, sample->amount, 0);
}

static bool sum_costs(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    ARRAY_EACH (arc, &profile->arcs)
        if (arc->count && !add_arc(writer, arc))
            return false;
    size_t number = 0;
    ARRAY_EACH (sample, &profile->samples)
        if (sample->key.metric == profile->metric && sample->amount &&
            !add_sample(writer, sample, ++number))
            return false;
    return true;
}

/* A name is spelled out once and numbered. That also keeps "(anonymous namespace)::f" whole. */
static void print_name(struct buffer *out, const char *field, uint32_t id, const char *name)
{
    buffer_printf(out, "%s=(%" PRIu32 ")", field, id + 1);
    if (name) {
        buffer_add(out, " ");
        text_add_safe(out, name[strspn(name, " ")] ? name : "???");
    }
    buffer_add(out, "\n");
}

static void print_path(struct writer *writer, const char *field, uint32_t path, unsigned kind)
{
    bool known = writer->introduced[path] & kind;
    writer->introduced[path] |= kind;
    print_name(writer->out, field, path, known ? NULL : profile_text(writer->profile, path));
}

static void print_function_name(struct writer *writer, const char *field, uint32_t id)
{
    struct function *function = &writer->functions[id];
    print_name(writer->out, field, id, function->introduced ? NULL : function->name);
    function->introduced = true;
}

static void print_function(struct writer *writer, uint32_t id)
{
    buffer_add(writer->out, "\n");
    print_path(writer, "ob", writer->functions[id].module_path, INTRODUCED_AS_OBJECT);
    print_path(writer, "fl", writer->functions[id].file, INTRODUCED_AS_FILE);
    print_function_name(writer, "fn", id);
}

/* With a count of 0, callgrind_annotate would take the cost for the caller's own. A call that was
 * seen on a stack happened at least once. */
static void print_call(struct writer *writer, const struct cost *cost)
{
    const struct function *caller = &writer->functions[cost->key.function];
    const struct function *callee = &writer->functions[cost->key.callee];
    if (callee->module_path != caller->module_path)
        print_path(writer, "cob", callee->module_path, INTRODUCED_AS_OBJECT);
    if (callee->file != caller->file)
        print_path(writer, "cfi", callee->file, INTRODUCED_AS_FILE);
    print_function_name(writer, "cfn", cost->key.callee);
    buffer_printf(writer->out, "calls=%" PRIu64 " %" PRIu32 "\n", cost->calls ? cost->calls : 1,
                  callee->line);
}

static void print_cost(struct writer *writer, const struct cost *cost,
                       const struct cost_key *previous)
{
    bool same_function = previous && previous->function == cost->key.function;
    if (!same_function)
        print_function(writer, cost->key.function);
    if (cost->key.callee != NO_ID) {
        /* callgrind_annotate shows only the lines that have a cost of their own, even of 0. */
        if (!same_function || previous->line != cost->key.line)
            buffer_printf(writer->out, "%" PRIu32 " 0\n", cost->key.line);
        print_call(writer, cost);
    }
    buffer_printf(writer->out, "%" PRIu32 " %" PRIu64 "\n", cost->key.line, cost->amount);
}

static void print_text_line(struct buffer *out, const char *prefix, const char *text)
{
    buffer_add(out, prefix);
    text_add_safe(out, text);
    buffer_add(out, "\n");
}

static void print_header(const struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct buffer *out = writer->out;
    buffer_add(out, "# callgrind format\nversion: 1\ncreator: gprofd " PACKAGE_VERSION "\n");
    print_text_line(out, "cmd: ", profile_text(profile, profile->name));
    buffer_printf(out, "desc: Window: %s to %s\n", time_format_rfc3339(profile->from_ns).text,
                  time_format_rfc3339(profile->to_ns).text);
    buffer_add(out, "desc: Calls: one that was seen on a stack but not counted is given as 1\n");
    if (profile->lost_samples || profile->lost_calls)
        buffer_printf(out, "desc: Lost: %" PRIu64 " samples, %" PRIu64 " calls\n",
                      profile->lost_samples, profile->lost_calls);
    ARRAY_EACH (note, &profile->notes)
        print_text_line(out, "desc: Note: ", profile_text(profile, *note));

    const struct metric *metric = profile_metric(profile);
    const char *symbol = metric->unit->raw_symbol;
    char event[64];
    snprintf(event, sizeof event, "%c%s%c%s", toupper(*metric->name), metric->name + 1,
             toupper(*symbol), symbol + 1);
    for (char *dash; (dash = strchr(event, '-'));)
        *dash = '_';
    buffer_printf(out, "positions: line\nevent: %s : %c%s (%s)\nevents: %s\n", event,
                  toupper(*metric->title), metric->title + 1, symbol, event);
    buffer_printf(out, "summary: %" PRIu64 "\n", writer->total);
}

static int compare_costs(const void *left, const void *right)
{
    const struct cost_key *a = left, *b = right;
    if (a->function != b->function)
        return COMPARE(a->function, b->function);
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(b->callee, a->callee);
}

bool callgrind_write(struct buffer *out, const struct profile *profile)
{
    CLEANUP(writer_free) struct writer writer = {.profile = profile, .out = out};
    if (!writer_init(&writer) || !sum_costs(&writer))
        return false;
    ARRAY_SORT(&writer.costs, compare_costs); /* nothing is looked up from here on */

    print_header(&writer);
    ARRAY_EACH (cost, &writer.costs)
        print_cost(&writer, cost, cost == writer.costs.items ? NULL : &cost[-1].key);
    buffer_printf(out, "\ntotals: %" PRIu64 "\n", writer.total);
    return !out->failed;
}
