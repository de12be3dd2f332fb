/* Writes a profile as a gmon.out, moving addresses where gprof would otherwise misread them. */
#include "lib/gmon/snapshot.h"

#include <inttypes.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/gmon/reader.h"
#include "lib/symbols/names/names.h"
#include "lib/symbols/tables/sorted.h"

/* Invented addresses are far above any real file's, so that gprof without the list finds nothing.
 */
static const uint64_t first_invented = UINT64_C(1) << 40;
enum { INVENTED_SIZE = 4 };

struct function_start {
    uint64_t address;
    uint32_t function;
};

struct snapshot {
    const struct profile *profile;
    uint32_t module; /* NO_ID for all of them */
    uint64_t text_start;
    uint64_t text_end;
    uint64_t outside_caller;
    ARRAY(struct function_start) starts;
    struct gmon_writer writer;
    struct snapshot_summary *summary;
};

static void snapshot_free(struct snapshot *snapshot)
{
    ARRAY_FREE(&snapshot->starts);
}

static uint64_t invented_address(size_t function)
{
    return first_invented + function * INVENTED_SIZE;
}

/* For bsearch: an address against the stretch from one start up to the next. */
static int compare_with_stretch(const void *key, const void *item)
{
    const struct function_start *start = item;
    uint64_t address = *(const uint64_t *)key;
    return address < start[0].address ? -1 : address >= start[1].address;
}

/* Code with no symbol and PLT stubs are not in the file's symbol table. */
static bool gprof_can_name(const struct profile *profile, uint32_t function)
{
    const char *name = profile_function_name(profile, function);
    return name[0] != '[' && !strstr(name, "@plt");
}

/* Ends the list with a start that is above every address. */
static bool list_starts(struct snapshot *snapshot)
{
    const struct profile *profile = snapshot->profile;
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        if (function->module == snapshot->module && function->address &&
            gprof_can_name(profile, id) &&
            !ARRAY_PUSH(&snapshot->starts, (struct function_start){function->address, id}))
            return false;
    }
    ARRAY_SORT(&snapshot->starts, compare_addresses);
    return ARRAY_PUSH(&snapshot->starts, (struct function_start){UINT64_MAX, NO_ID});
}

/* What an address in the file is used for. */
enum use { SAMPLED, CALLING, CALLED };

/* An address that gprof will give to the location's function, or 0 if there is none. That is the
 * location's own, unless it is in a clone or shares its bin with the next function. */
static uint64_t place(struct snapshot *snapshot, uint32_t location, enum use use)
{
    const struct profile *profile = snapshot->profile;
    uint32_t id = profile_outer_frame(profile, location)->function;
    const struct profile_function *function = &profile->functions.items[id];
    struct location_key at = profile->locations.items[location].key;
    if (snapshot->module == NO_ID)
        return invented_address(id);
    if (at.module != snapshot->module || !gprof_can_name(profile, id))
        return 0;

    const char *symbol = profile_text(profile, function->symbol);
    snapshot->summary->has_clones |= symbol[name_length_without_clone(symbol)] != '\0';
    if (function->module != snapshot->module || !function->address)
        return at.address;
    uint64_t probe = use == SAMPLED ? at.address | (GMON_UNIT - 1) : at.address;
    const struct function_start *start =
        bsearch(&probe, snapshot->starts.items, snapshot->starts.count - 1, sizeof *start,
                compare_with_stretch);
    return use != CALLED && start && start->function == id ? at.address : function->address;
}

static uint64_t *omitted_sum(const struct snapshot *snapshot, uint32_t location)
{
    struct location_key at = snapshot->profile->locations.items[location].key;
    if (at.module == NO_ID && at.address == WIRE_MARKER_PROFILER)
        return &snapshot->summary->profiler_ns;
    if (at.module == NO_ID && at.address == WIRE_MARKER_UNSAMPLED)
        return &snapshot->summary->unsampled_ns;
    return &snapshot->summary->outside_ns;
}

/* Each function gets the whole number of samples that is nearest to its time. */
static bool write_histogram(struct snapshot *snapshot)
{
    const struct profile *profile = snapshot->profile;
    AUTO_ARRAY ARRAY(struct gmon_sample) samples = {0};
    AUTO_FREE uint64_t *spent_ns = calloc(profile->functions.count + 1, sizeof *spent_ns);
    if (!spent_ns)
        return false;
    uint32_t rate = profile->rate_hz ? profile->rate_hz : 100;
    ARRAY_EACH (sample, &profile->samples) {
        if (sample->key.metric != profile->metric || !sample->amount)
            continue;
        uint32_t leaf = profile->stacks.items[sample->key.stack].key.location;
        struct gmon_sample placed = {.address = place(snapshot, leaf, SAMPLED)};
        *(placed.address ? &snapshot->summary->inside_ns : omitted_sum(snapshot, leaf)) +=
            sample->amount;
        if (!placed.address)
            continue;
        uint64_t *spent = &spent_ns[profile_outer_frame(profile, leaf)->function];
        uint64_t before = (uint64_t)((double)*spent / 1e9 * rate + 0.5);
        *spent += sample->amount;
        placed.count = (uint64_t)((double)*spent / 1e9 * rate + 0.5) - before;
        if (placed.count && !ARRAY_PUSH(&samples, placed))
            return false;
    }
    ARRAY_SORT(&samples, compare_addresses);
    gmon_write_histogram(&snapshot->writer, snapshot->text_start, snapshot->text_end, rate,
                         samples.items, samples.count);
    return true;
}

/* The profile has an arc for each thread and label, and the file needs one. */
static bool write_arcs(struct snapshot *snapshot)
{
    AUTO_TABLE TABLE(struct gmon_arc) arcs = {0};
    ARRAY_EACH (arc, &snapshot->profile->arcs) {
        struct gmon_arc_key key = {0, arc->count ? place(snapshot, arc->key.callee, CALLED) : 0};
        if (!key.callee)
            continue;
        key.caller = place(snapshot, arc->key.caller, CALLING);
        snapshot->summary->calls += arc->count;
        if (!key.caller) {
            key.caller = snapshot->outside_caller;
            snapshot->summary->calls_from_outside += arc->count;
        }
        struct gmon_arc *sum = TABLE_INTERN(&arcs, &key);
        if (!sum)
            return false;
        sum->count += arc->count;
    }
    ARRAY_EACH (arc, &arcs)
        gmon_write_arc(&snapshot->writer, arc->key.caller, arc->key.callee, arc->count);
    return true;
}

static bool write_blocks(struct snapshot *snapshot)
{
    const struct profile *profile = snapshot->profile;
    AUTO_FREE uint64_t *counts = profile_block_counts(profile);
    if (!counts)
        return false;
    for (size_t id = 0; id < profile->locations.count; id++) {
        struct location_key at = profile->locations.items[id].key;
        if (counts[id] && at.module == snapshot->module)
            gmon_write_block(&snapshot->writer, at.address, counts[id]);
    }
    return true;
}

static bool write_records(struct snapshot *snapshot, struct buffer *out)
{
    gmon_write_begin(&snapshot->writer, gmon_output_to_buffer, out);
    return write_histogram(snapshot) && write_arcs(snapshot) &&
           (snapshot->module == NO_ID || write_blocks(snapshot)) &&
           gmon_write_end(&snapshot->writer);
}

bool snapshot_write_module(const struct profile *profile, uint32_t module, struct buffer *out,
                           struct snapshot_summary *summary, struct error *error)
{
    const struct profile_module *file = &profile->modules.items[module];
    if (file->text_end <= file->text_start)
        return error_set(error, ERROR_NO_DATA,
                         "the symbols of %s could not be read, so gprof could not use a snapshot "
                         "of it. Try --all-modules",
                         profile_text(profile, file->path));

    /* gprof drops a call from outside the file, so such calls are said to come from the start-up
     * code. A library has no entry point, but ends with _fini. */
    CLEANUP(snapshot_free)
    struct snapshot snapshot = {
        .profile = profile,
        .module = module,
        .text_start = file->text_start,
        .text_end = file->text_end,
        .outside_caller = file->entry ? file->entry : file->text_end - 1,
        .summary = summary,
    };
    return (list_starts(&snapshot) && write_records(&snapshot, out)) || error_no_memory(error);
}

/* gprof demangles a name itself, and reads it only up to a space. */
static void add_listed_name(const struct profile *profile, uint32_t function, struct buffer *out)
{
    const char *symbol = profile_text(profile, profile->functions.items[function].symbol);
    AUTO_BUFFER struct buffer name = {0};
    if (!strncmp(symbol, "_Z", 2) || !strncmp(symbol, "_R", 2))
        buffer_append(&name, symbol, name_length_without_clone(symbol));
    else
        buffer_add(&name, profile_function_name(profile, function));

    /* Its buffer for a line holds 1024 bytes. */
    size_t start = out->size;
    text_add_safe(out, name.size ? name.data : "[unknown]");
    if (out->size > start + 1000)
        buffer_truncate(out, start + 1000);
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == ' ')
            out->data[i] = '_';
    out->failed |= name.failed;
}

bool snapshot_write_all(const struct profile *profile, struct buffer *out, struct buffer *symbols,
                        struct snapshot_summary *summary, struct error *error)
{
    struct snapshot snapshot = {
        .profile = profile,
        .module = NO_ID,
        .text_start = first_invented,
        .text_end = invented_address(profile->functions.count),
        .summary = summary,
    };
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        buffer_printf(symbols, "%016" PRIx64 " %c ", invented_address(id),
                      profile->functions.items[id].local ? 't' : 'T');
        add_listed_name(profile, id, symbols);
        buffer_add(symbols, "\n");
    }
    /* A function ends where the next begins, so gprof gives the last no time. */
    buffer_printf(symbols, "%016" PRIx64 " T [end]\n", snapshot.text_end);
    return (write_records(&snapshot, out) && !symbols->failed) || error_no_memory(error);
}
