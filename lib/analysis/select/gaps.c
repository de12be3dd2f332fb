/* Measures [unsampled], [unknown], [truncated] and folded functions, and explains them. */
#include "lib/analysis/select/gaps.h"

#include "lib/analysis/select/runtimes.h"
#include "lib/base/cleanup.h"
#include "lib/profile/amounts.h"
#include "lib/profile/notes.h"
#include "lib/symbols/names/names.h"

#define NOTED_SHARE 0.10
#define NOTED_FOLDED_SHARE 0.01

/* With fewer samples than this, chance alone leaves a tenth of the time unsampled. */
enum { FEW_SAMPLES = 10 };

/* Each note starts so, which is how it is known again. */
#define UNSAMPLED_NOTE "[unsampled] has "
#define UNKNOWN_NOTE "[unknown] has "
#define TRUNCATED_NOTE "[truncated] has "
#define FOLDED_NOTE "A name like \"a" NAME_ALTERNATIVE "b\" "

struct path {
    uint32_t depth;
    uint32_t stopped_at; /* the outermost location that was reached, or NO_ID for a whole stack */
    bool is_folded;
};

struct gaps {
    uint64_t total, samples;
    uint64_t unsampled, unsampled_in_brief_threads;
    uint64_t unknown;
    uint64_t folded;
    uint64_t truncated, too_deep, with_skipped_frames;
    uint64_t *stopped_in; /* by module, and one more for code in none */
};

static bool is_marker(const struct profile *profile, uint32_t location, enum wire_marker marker)
{
    struct location_key key = profile->locations.items[location].key;
    return key.module >= profile->modules.count && key.address == marker;
}

/* Its module's position, or one past the last for generated code. */
static size_t file_of(const struct profile *profile, uint32_t location)
{
    uint64_t module = profile->locations.items[location].key.module;
    return module < profile->modules.count && profile->modules.items[module].kind != MODULE_KIND_JIT
               ? module
               : profile->modules.count;
}

/* Code that could have had a name from a map belongs to no module until it has one. */
static bool is_unknown(const struct profile *profile, uint32_t location)
{
    uint32_t function = profile_outer_frame(profile, location)->function;
    return is_marker(profile, location, WIRE_MARKER_UNKNOWN) ||
           (profile->locations.items[location].key.module < profile->modules.count &&
            profile->functions.items[function].module == NO_ID);
}

static void trace_paths(const struct profile *profile, const bool *is_folded, struct path *paths)
{
    for (size_t id = 0; id < profile->stacks.count; id++) {
        struct stack_key at = profile->stacks.items[id].key;
        struct path path = at.parent == NO_ID ? (struct path){0, NO_ID, false} : paths[at.parent];
        if (path.depth++ ? path.depth == 2 && path.stopped_at != NO_ID
                         : is_marker(profile, at.location, WIRE_MARKER_TRUNCATED))
            path.stopped_at = at.location;
        path.is_folded |= is_folded[profile_outer_frame(profile, at.location)->function];
        paths[id] = path;
    }
}

static bool begins_a_whole_stack(const struct profile *profile, uint32_t location)
{
    struct stack_key root = {.parent = NO_ID, .location = location};
    return !is_marker(profile, location, WIRE_MARKER_TRUNCATED) &&
           TABLE_FIND(&profile->stacks, &root);
}

static void add_sample(struct gaps *gaps, const struct profile *profile,
                       const struct profile_sample *sample, struct path path)
{
    uint32_t leaf = profile->stacks.items[sample->key.stack].key.location;
    uint32_t thread = sample->key.thread;
    uint64_t amount = amount_size(sample->amount);
    gaps->total += amount;
    gaps->samples += sample->count;
    gaps->folded += path.is_folded ? amount : 0;
    gaps->unknown += is_unknown(profile, leaf) ? amount : 0;
    if (is_marker(profile, leaf, WIRE_MARKER_UNSAMPLED)) {
        gaps->unsampled += amount;
        if (thread == NO_ID || !profile->threads.items[thread].tid)
            gaps->unsampled_in_brief_threads += amount;
    }
    if (path.stopped_at == NO_ID)
        return;
    gaps->truncated += amount;
    if (path.depth >= WIRE_MAX_DEPTH)
        gaps->too_deep += amount;
    else if (begins_a_whole_stack(profile, path.stopped_at))
        gaps->with_skipped_frames += amount;
    else
        gaps->stopped_in[file_of(profile, path.stopped_at)] += amount;
}

static double share(const struct gaps *gaps, uint64_t amount)
{
    return gaps->total ? (double)amount / (double)gaps->total : 0;
}

static const char *cause_of_unsampled(const struct profile *profile, const struct gaps *gaps)
{
    if (profile_metric(profile)->why_unsampled)
        return profile_metric(profile)->why_unsampled;
    if (gaps->total / (1000000000 / profile->rate_hz + 1) < FEW_SAMPLES)
        return "There was too little CPU time for many samples. Profile for longer, or raise "
               "--rate.";
    if (gaps->unsampled_in_brief_threads * 2 > gaps->unsampled)
        return "Most is in threads or processes that ended before their first sample, or that "
               "were started out of the agent's sight, as by a plugin opened with RTLD_DEEPBIND, "
               "and ended before it found them. Raise --rate, or count their calls.";
    return "The work probably comes in bursts that fall between the kernel's ticks, which is when "
           "samples are taken, or in threads too short to meet one. Count its calls, or profile "
           "it under more load.";
}

static void note_truncated(struct profile *profile, const struct gaps *gaps)
{
    size_t worst = profile->modules.count;
    for (size_t module = 0; module < profile->modules.count; module++)
        worst = gaps->stopped_in[module] > gaps->stopped_in[worst] ? module : worst;
    double percent = 100 * share(gaps, gaps->truncated);
#define LACKING TRUNCATED_NOTE "%.0f%% of this profile, whose outer callers are missing. "
    if (gaps->with_skipped_frames > gaps->too_deep &&
        gaps->with_skipped_frames > gaps->stopped_in[worst])
        profile_note(
            profile,
            TRUNCATED_NOTE
            "%.0f%% of this profile. Most of those stacks reach their thread's start, "
            "but pass code with no unwind table, so a caller on the way may be missing. Have its "
            "compiler keep frame pointers.",
            percent);
    else if (gaps->too_deep >= gaps->stopped_in[worst])
        profile_note(profile,
                     LACKING "Those stacks are deeper than the limit of %d frames. Self times "
                             "are still right: use flat, or --focus on an inner function.",
                     percent, WIRE_MAX_DEPTH - 1);
    else if (worst == profile->modules.count)
        profile_note(profile,
                     LACKING "Most walks stop in generated code. Have its compiler keep frame "
                             "pointers, as with Java's -XX:+PreserveFramePointer.",
                     percent);
    else if (profile->modules.items[worst].is_go)
        profile_note(
            profile,
            TRUNCATED_NOTE
            "%.0f%% of this profile, mostly in %.400s, which is Go. Its stacks "
            "end where the goroutine started, so one that reaches runtime.goexit is whole. "
            "Those of the scheduler and of cgo calls lack the goroutine's part.",
            percent, profile_text(profile, profile->modules.items[worst].path));
    else
        profile_note(profile,
                     LACKING "Most walks stop in %.400s, at code with no unwind table or at the "
                             "start of a coroutine. Build it with -fasynchronous-unwind-tables, "
                             "and give assembly .cfi directives.",
                     percent, profile_text(profile, profile->modules.items[worst].path));
}

static void note_unknown(struct profile *profile, const struct gaps *gaps)
{
    const char *cure = runtime_map_cure(profile);
    profile_note(
        profile, UNKNOWN_NOTE "%.0f%% of this profile: code in no file, which no map names. %s",
        100 * share(gaps, gaps->unknown),
        cure ? cure
             : "It is probably a JIT compiler's, which can name it in /tmp/perf-PID.map, or "
               "a library that was deleted or loaded from memory, which has names if it is "
               "kept as a file.");
}

static void add_notes(struct profile *profile, const struct gaps *gaps)
{
    if (share(gaps, gaps->unsampled) > NOTED_SHARE)
        profile_note(profile,
                     UNSAMPLED_NOTE "%.0f%% of this profile: time that passed and that no sample "
                                    "saw. %s",
                     100 * share(gaps, gaps->unsampled), cause_of_unsampled(profile, gaps));
    if (share(gaps, gaps->unknown) > NOTED_SHARE)
        note_unknown(profile, gaps);
    if (share(gaps, gaps->truncated) > NOTED_SHARE)
        note_truncated(profile, gaps);
    if (share(gaps, gaps->folded) > NOTED_FOLDED_SHARE)
        profile_note(profile, FOLDED_NOTE "is one piece of code that several functions share, so "
                                          "any of them may have run. Its callers may tell which; "
                                          "or link without --icf, and compile with -fno-ipa-icf.");
}

static void drop_earlier_notes(struct profile *profile)
{
    static const char *const starts[] = {UNSAMPLED_NOTE, UNKNOWN_NOTE, TRUNCATED_NOTE, FOLDED_NOTE};
    for (size_t i = 0; i < LENGTH_OF(starts); i++)
        profile_drop_notes(profile, starts[i]);
}

void profile_note_gaps(struct profile *profile)
{
    AUTO_FREE struct path *paths = calloc(profile->stacks.count + 1, sizeof *paths);
    AUTO_FREE bool *is_folded = calloc(profile->functions.count + 1, sizeof *is_folded);
    AUTO_FREE uint64_t *stopped_in = calloc(profile->modules.count + 1, sizeof *stopped_in);
    if (!paths || !is_folded || !stopped_in) {
        profile->failed = true;
        return;
    }
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        uint32_t module = profile->functions.items[id].module;
        is_folded[id] = module != NO_ID && profile->modules.items[module].kind == MODULE_KIND_ELF &&
                        strstr(profile_function_name(profile, id), NAME_ALTERNATIVE);
    }
    trace_paths(profile, is_folded, paths);

    struct gaps gaps = {.stopped_in = stopped_in};
    ARRAY_EACH (sample, &profile->samples)
        if (sample->key.metric == profile->metric)
            add_sample(&gaps, profile, sample, paths[sample->key.stack]);
    drop_earlier_notes(profile);
    profile_note_missing_names(profile);
    add_notes(profile, &gaps);
}
