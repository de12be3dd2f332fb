/* A profile: the sum of what some processes did in some stretch of time.
 *
 * Everything refers to everything else by its position, and NO_ID stands for none. Members named
 * for a text (`name`, `path`, `file`...) are ids in `strings`, where 0 is "". Texts are the
 * program's own bytes: escape them on the way out.
 *
 * A profile is built from addresses, given names by profile_symbolize, narrowed by
 * selection_apply, and then only read. One thread uses it at a time. */
#ifndef LIB_PROFILE_PROFILE_H
#define LIB_PROFILE_PROFILE_H

#include "common/metrics.h"
#include "lib/base/pool.h"
#include "wire.h"

enum { MODULE_KEY_SIZE = 16 };

/* One file of one owner. */
struct module_key {
    uint8_t bytes[MODULE_KEY_SIZE];
};

struct profile_module {
    struct module_key key;
    uint32_t path;
    uint32_t build_id; /* in hex */
    uint32_t kind;     /* enum module_kind, or a later release's */
    bool executable;
    bool hooked;    /* built with -pg */
    bool patchable; /* built with count_cflags */

    /* From profile_symbolize, as the file's own addresses. */
    uint64_t text_start;
    uint64_t text_end;
    uint64_t text_file_offset;
    uint64_t entry;
    uint32_t facts;           /* enum module_fact */
    uint32_t shared_debug_id; /* the build id of the file that dwz moved its DWARF to, in hex */
    bool lacks_names;         /* some of its code in this profile has no symbol */
    bool has_stale_debug_file;
    bool is_go;
};

/* Clones and fragments of a function are the function. Markers such as [unsampled] and code with
 * no symbol are functions too, with names in brackets. */
struct profile_function {
    struct function_key {
        uint32_t name;        /* demangled */
        uint32_t module_path; /* 0 for a marker */
    } key;
    uint32_t symbol; /* as the linker knows it */
    uint32_t module; /* the first that has it, or NO_ID */
    uint64_t address;
    uint32_t file; /* where it is defined, given SYMBOLIZE_LINES */
    uint32_t line;
    bool local;             /* static */
    bool counted;           /* its calls were being counted, so none means 0, not unknown */
    uint32_t counted_parts; /* for how much of the stretch, of COUNTED_WHOLE; 0 if not known */
};

enum { COUNTED_WHOLE = 1000000 };

/* As a wire_counted_range, in the module's own addresses. */
struct profile_counted_code {
    struct counted_code_key {
        uint64_t module;
        uint64_t start;
        uint64_t end;
    } key;
};

/* Some functions that were counted together. No two choices held at once in one process. */
struct profile_choice {
    uint32_t key; /* a text, as in lib/symbols/names/choice.h */
    double share; /* of the time that processes with patchable functions recorded */
};

struct profile_frame {
    uint32_t function;
    uint32_t file; /* 0 when unknown, like the line */
    uint32_t line;
};

struct profile_location {
    struct location_key {
        uint64_t address; /* the file's own, or an enum wire_marker when there is no module */
        uint64_t module;
    } key;
    uint32_t name; /* in a module that is no file: what came with the samples, if any; not saved */

    /* From profile_symbolize: at least one of `frames`. Inlined functions come first, innermost
     * first, and the last is the function that holds the code. */
    uint32_t first_frame;
    uint32_t frame_count;
};

/* A stack is its leaf's node in a tree of callers. A parent's id is below its children's. */
struct profile_stack {
    struct stack_key {
        uint32_t parent;
        uint32_t location;
    } key;
};

struct profile_thread {
    uint32_t pid;
    uint32_t tid; /* 0 for a sum of short-lived threads */
    uint32_t name;
    uint32_t executable;
    bool live;
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t wall_ns;   /* how long it existed within the profile's stretch */
    uint64_t queued_ns; /* ready to run, and waiting for a CPU */
    bool has_queued;    /* else that is unknown */
    uint32_t title;     /* the last that its process was seen with, or 0 */
    uint32_t source;    /* tells merged files apart, whose pids may be alike */
    uint32_t first_id;  /* before any selection, for whoever built the profile; not saved */
};

struct profile_label {
    uint32_t key;
    uint32_t value;
};

/* An amount of a metric that is kept by stack, in its raw unit. It is negative, in two's
 * complement, only if the metric's merge_is_signed. */
struct profile_sample {
    struct sample_key {
        uint32_t stack;
        uint32_t thread; /* may be NO_ID, here and in arcs and blocks */
        uint32_t labels; /* in label_sets: the run's labels and the thread's */
        uint32_t metric; /* enum metric_id */
    } key;
    uint64_t amount;
    uint64_t count;
};

/* The part of a sample's amount that fell in one point of the timeline. */
struct profile_moment {
    struct moment_key {
        struct sample_key sample;
        uint32_t point;
    } key;
    uint64_t amount;
};

struct profile_arc {
    struct arc_key {
        uint32_t caller; /* locations */
        uint32_t callee;
        uint32_t thread;
        uint32_t labels; /* the run's only: the hook does not see a thread's */
    } key;
    uint64_t count;
};

struct profile_block {
    struct block_key {
        uint32_t location;
        uint32_t thread;
        uint32_t labels; /* the run's only */
    } key;
    uint64_t count;
};

/* A source line that starts in an instrumented block, whether or not the block ran. */
struct profile_block_line {
    uint32_t location; /* the block's */
    struct profile_frame frame;
};

/* How the heap was sampled. It is all zeros if it was not. Times are since the epoch. */
struct profile_heap {
    uint32_t interval;        /* the mean bytes between samples */
    uint32_t widest_interval; /* the highest that any block was sampled at */
    int64_t watched_ns;       /* when sampling began */
    int64_t stopped_ns;       /* when it was switched off, or 0 */
    int64_t ended_ns;         /* when the processes ended whose heap is shown, or 0 */
    bool lacks_history;

    /* Signed growth in bytes, before any selection: of the sampled heap, of resident memory, and of
     * the part of that which is files or is shared. */
    uint64_t sampled_change;
    uint64_t resident_change;
    uint64_t shared_change;
};

struct profile {
    struct pool strings;
    struct pool label_sets; /* each is profile_labels sorted by key id; 0 is the empty set */
    TABLE(struct profile_module) modules;
    TABLE(struct profile_location) locations;
    TABLE(struct profile_stack) stacks;
    ARRAY(struct profile_thread) threads;
    TABLE(struct profile_sample) samples;
    TABLE(struct profile_arc) arcs;
    TABLE(struct profile_block) blocks;

    /* Both are empty unless a timeline was asked for: see points.h. */
    ARRAY(int64_t) point_ends;            /* rising, and the last is `to_ns` */
    TABLE(struct profile_moment) moments; /* a level's are its changes, from nothing */
    ARRAY(uint64_t) resident;             /* by point: the runs' bytes at its end, or 0; or empty */

    TABLE(struct profile_choice) choices;            /* for profile_symbolize, and not saved */
    TABLE(struct profile_counted_code) counted_code; /* likewise */

    /* From profile_symbolize. */
    TABLE(struct profile_function) functions;
    ARRAY(struct profile_frame) frames;
    ARRAY(struct profile_block_line) block_lines;

    uint32_t name;   /* the run's */
    int64_t from_ns; /* the stretch really covered, since the epoch */
    int64_t to_ns;
    uint64_t counted_ns;  /* for how much of it code was patched for counting */
    uint32_t rate_hz;     /* the highest in the stretch */
    bool is_paused;       /* its target is, as this is asked; not saved */
    uint32_t switched_on; /* a bit for each metric that was, even if it has no samples; not saved */
    uint64_t lost_samples;
    uint64_t lost_calls;
    struct profile_heap heap;
    ARRAY(uint32_t) notes; /* sentences that a report owes its reader */

    /* From selection_apply: how analyses and writers are to see it. */
    enum metric_id metric;
    bool show_inlined;

    /* Set when a call below ran out of memory. They accept each other's NO_ID results, so a builder
     * checks this once, at the end. */
    bool failed;
};

#define AUTO_PROFILE __attribute__((cleanup(profile_cleanup)))

/* NULL when out of memory. */
struct profile *profile_new(void);
void profile_free(struct profile *profile);

static inline void profile_cleanup(struct profile **profile)
{
    profile_free(*profile);
}

/* These find or add, and return the id. On failure texts and label sets are 0, the rest NO_ID. */
uint32_t profile_string(struct profile *profile, const char *text);
uint32_t profile_module(struct profile *profile, const struct module_key *key, const char *path);
uint32_t profile_location(struct profile *profile, uint32_t module, uint64_t address);
uint32_t profile_stack(struct profile *profile, uint32_t parent, uint32_t location);
uint32_t profile_function(struct profile *profile, const char *name, uint32_t module);

/* Sorts `labels` in place. */
uint32_t profile_label_set(struct profile *profile, struct profile_label *labels, size_t count);

uint32_t profile_add_thread(struct profile *profile, const struct profile_thread *thread);
void profile_add_sample(struct profile *profile, struct sample_key key, uint64_t amount,
                        uint64_t count);
void profile_add_arc(struct profile *profile, struct arc_key key, uint64_t count);
void profile_add_block(struct profile *profile, struct block_key key, uint64_t count);

/* By location, how often its block ran on all threads. The caller frees it. NULL when out of
 * memory. */
uint64_t *profile_block_counts(const struct profile *profile);

/* The value that a set of labels has for a key, or 0. */
uint32_t profile_label_value(const struct profile *profile, uint32_t set, const char *key);

void profile_heap_merge(struct profile_heap *sum, const struct profile_heap *more);

/* Adds a note unless the profile has it already. */
void profile_note(struct profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The part of the stretch, up to 1, that a function's calls are from; and the most for any. */
double profile_function_counted_share(const struct profile *profile, uint32_t function);
double profile_counted_share(const struct profile *profile);

/* Below this share, time from the whole stretch would overstate the time of each call. */
#define LEAST_SHARE_FOR_TIME_PER_CALL 0.99

/* The one rule for whether a function has a time per call. */
static inline bool is_counted_throughout(double share)
{
    return share >= LEAST_SHARE_FOR_TIME_PER_CALL;
}

static inline const struct metric *profile_metric(const struct profile *profile)
{
    return &metrics[profile->metric];
}

static inline const struct unit *profile_unit(const struct profile *profile)
{
    return profile_metric(profile)->unit;
}

/* Good for the profile's life. */
static inline const char *profile_text(const struct profile *profile, uint32_t string)
{
    return profile->strings.entries.items[string].bytes;
}

static inline const struct profile_label *profile_labels(const struct profile *profile,
                                                         uint32_t set, size_t *count)
{
    const struct pool_entry *entry = &profile->label_sets.entries.items[set];
    *count = entry->size / sizeof(struct profile_label);
    return (const void *)entry->bytes;
}

/* The frame of the function that holds a location's code. */
static inline const struct profile_frame *profile_outer_frame(const struct profile *profile,
                                                              uint32_t location)
{
    const struct profile_location *at = &profile->locations.items[location];
    return &profile->frames.items[at->first_frame + at->frame_count - 1];
}

/* The frames that a location shows, given `show_inlined`, innermost first. */
static inline const struct profile_frame *profile_shown_frames(const struct profile *profile,
                                                               uint32_t location, uint32_t *count)
{
    *count = profile->show_inlined ? profile->locations.items[location].frame_count : 1;
    return profile_outer_frame(profile, location) + 1 - *count;
}

/* The first of those. */
static inline const struct profile_frame *profile_inner_frame(const struct profile *profile,
                                                              uint32_t location)
{
    uint32_t count;
    return profile_shown_frames(profile, location, &count);
}

static inline const char *profile_function_name(const struct profile *profile, uint32_t function)
{
    return profile_text(profile, profile->functions.items[function].key.name);
}

#endif
