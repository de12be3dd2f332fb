/* The answer diff: matches the functions of two profiles by name, and says how each changed. */
#include <math.h>

#include "lib/analysis/answers.h"
#include "lib/analysis/call_graph.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/noise.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/profile/notes.h"
#include "lib/symbols/names/names.h"

/* A change of up to this many standard deviations is noise, as 95% of chance changes are. */
#define NOISE_DEVIATIONS 2.0

/* Samples that are closer together than a usual kernel's tick are copies of each other. */
#define SHORTEST_PERIOD 0.004

/* A waiting thread is looked at every 50 ms on average, and longer intervals weigh more. */
#define WAITING_PERIOD 0.06

struct side {
    const struct profile *profile;
    struct call_graph graph;
    bool has_counts;
    double counted_share;
    double period;        /* the amount that one independent sample stands for */
    double time_divisor;  /* 1, or the seconds covered */
    double calls_divisor; /* 1, or the seconds for which calls were counted */
};

struct change {
    struct change_key {
        uint32_t name; /* both in `texts` */
        uint32_t module;
    } key;
    const char *name;
    const char *module;
    struct call_row rows[DIFF_SIDES];
    double calls_divisors[DIFF_SIDES]; /* as a side's, for this function; 0 where it is absent */
    double counted_shares[DIFF_SIDES]; /* the same */
    double self;
    double total;
    double calls;
};

struct name_use {
    uint32_t key; /* in `texts` */
    uint32_t functions[DIFF_SIDES];
};

struct comparison {
    struct side sides[DIFF_SIDES];
    bool per_second;
    bool refused_rates; /* they were asked for, of a level */
    const char *only;   /* a glob, or NULL */
    size_t candidates;  /* for a clear rise */
    struct pool texts;
    TABLE(struct name_use) names;
    TABLE(struct change) changes;
};

static void comparison_free(struct comparison *comparison)
{
    for (int side = 0; side < DIFF_SIDES; side++)
        call_graph_free(&comparison->sides[side].graph);
    pool_free(&comparison->texts);
    table_free(&comparison->names);
    table_free(&comparison->changes);
}

static double heap_period(const struct profile *profile, const struct call_graph *graph)
{
    if (profile_unit(profile)->has_prefixes)
        return profile->heap.widest_interval;
    return fmax((double)amount_size(graph->total) / fmax((double)graph->samples, 1), 1);
}

static bool prepare_side(struct side *side, bool per_second, struct error *error)
{
    const struct profile *profile = side->profile;
    if (!call_graph_build_rows(&side->graph, profile))
        return error_no_memory(error);
    ARRAY_EACH (row, &side->graph.rows)
        side->has_counts |= row->calls || row->recursive_calls;

    side->period = fmax(SHORTEST_PERIOD, 1.0 / fmax(1, profile->rate_hz));
    if (profile_metric(profile)->includes_waiting)
        side->period = fmax(side->period, WAITING_PERIOD);
    if (side->graph.samples)
        side->period = fmax(side->period, amount_in(profile_unit(profile), side->graph.total) /
                                              (double)side->graph.samples);
    if (profile_metric(profile)->is_of_heap)
        side->period = heap_period(profile, &side->graph);
    side->counted_share = profile_counted_share(profile);
    side->time_divisor = side->calls_divisor = 1;
    if (!per_second)
        return true;
    if (profile->to_ns <= profile->from_ns)
        return error_set(error, ERROR_NO_DATA, "%s covers no time, so it has no rates per second",
                         profile_text(profile, profile->name));
    side->time_divisor = seconds_of((uint64_t)profile->to_ns - (uint64_t)profile->from_ns);
    side->calls_divisor = side->time_divisor * side->counted_share;
    return true;
}

static struct name_use *use_of(struct comparison *comparison, const char *name)
{
    uint32_t id = pool_intern(&comparison->texts, name, strlen(name));
    return id == NO_ID ? NULL : TABLE_INTERN(&comparison->names, &id);
}

static bool count_names(struct comparison *comparison, enum diff_side which)
{
    const struct side *side = &comparison->sides[which];
    for (uint32_t id = 0; id < side->graph.rows.count; id++) {
        if (!side->graph.rows.items[id].used)
            continue;
        struct name_use *use = use_of(comparison, profile_function_name(side->profile, id));
        if (!use)
            return false;
        use->functions[which]++;
    }
    return true;
}

/* What stays of a module from build to build: being the program, or a library's name. */
static uint32_t module_identity(struct comparison *comparison, const struct profile *profile,
                                const struct profile_function *function)
{
    const char *name = basename(profile_text(profile, function->key.module_path));
    if (function->module != NO_ID && profile->modules.items[function->module].executable)
        name = "";
    const char *version = strstr(name, ".so");
    return pool_intern(&comparison->texts, name, version ? (size_t)(version - name) : strlen(name));
}

/* The module matters only for a name that several modules have. */
static struct change *change_of(struct comparison *comparison, const struct profile *profile,
                                uint32_t id)
{
    const struct name_use *use = use_of(comparison, profile_function_name(profile, id));
    if (!use)
        return NULL;
    struct change_key key = {use->key, NO_ID};
    if (use->functions[DIFF_BASE] > 1 || use->functions[DIFF_NEW] > 1) {
        key.module = module_identity(comparison, profile, &profile->functions.items[id]);
        if (key.module == NO_ID)
            return NULL;
    }
    return TABLE_INTERN(&comparison->changes, &key);
}

static bool add_side(struct comparison *comparison, enum diff_side which)
{
    const struct side *side = &comparison->sides[which];
    const struct profile *profile = side->profile;
    for (uint32_t id = 0; id < side->graph.rows.count; id++) {
        const struct call_row *row = &side->graph.rows.items[id];
        const char *name = profile_function_name(profile, id);
        if (!row->used || (comparison->only && !name_matches(comparison->only, name)))
            continue;
        struct change *change = change_of(comparison, profile, id);
        if (!change)
            return false;
        change->name = name;
        change->module = profile_text(profile, profile->functions.items[id].key.module_path);
        struct call_row *sum = &change->rows[which];
        sum->self += row->self;
        sum->total += row->total;
        sum->calls += row->calls;
        sum->recursive_calls += row->recursive_calls;
        sum->counted |= row->counted;
        sum->used = true;
        double share = change->counted_shares[which] = profile_function_counted_share(profile, id);
        change->calls_divisors[which] = comparison->per_second ? side->time_divisor * share : 1;
    }
    return true;
}

static double amount_on(const struct side *side, uint64_t amount)
{
    return amount_in(profile_unit(side->profile), amount) / side->time_divisor;
}

static double calls_on(const struct change *change, enum diff_side which, uint64_t calls)
{
    return calls ? (double)calls / change->calls_divisors[which] : 0;
}

static void measure(const struct side sides[DIFF_SIDES], struct change *change)
{
    const struct side *before = &sides[DIFF_BASE], *after = &sides[DIFF_NEW];
    struct call_row *base = &change->rows[DIFF_BASE], *new = &change->rows[DIFF_NEW];
    /* A function that is missing from a side with counts was called there 0 times. */
    base->counted |= !base->used && new->counted && before->has_counts;
    new->counted |= !new->used && base->counted && after->has_counts;
    change->self = amount_on(after, new->self) - amount_on(before, base->self);
    change->total = amount_on(after, new->total) - amount_on(before, base->total);
    if (base->counted && new->counted)
        change->calls =
            calls_on(change, DIFF_NEW, new->calls) - calls_on(change, DIFF_BASE, base->calls);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = COMPARE(fabs(b->self), fabs(a->self));
    order = order ? order : COMPARE(fabs(b->total), fabs(a->total));
    order = order ? order : COMPARE(fabs(b->calls), fabs(a->calls));
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->module, b->module);
}

/* A number of samples varies as a Poisson count does: its variance is the number itself. */
static double variance_on(const struct side *side, uint64_t amount)
{
    return fmax(fabs(amount_in(profile_unit(side->profile), amount)), side->period) * side->period /
           (side->time_divisor * side->time_divisor);
}

static bool is_noise(const struct side sides[DIFF_SIDES], uint64_t base_amount, uint64_t new_amount)
{
    const struct side *before = &sides[DIFF_BASE], *after = &sides[DIFF_NEW];
    double deviation = sqrt(variance_on(before, base_amount) + variance_on(after, new_amount));
    return fabs(amount_on(after, new_amount) - amount_on(before, base_amount)) <=
           NOISE_DEVIATIONS * deviation;
}

static struct sampling sampling_of(const struct side *side)
{
    return (struct sampling){side->period, side->time_divisor};
}

static bool is_candidate(const struct side sides[DIFF_SIDES], uint64_t base_amount,
                         uint64_t new_amount)
{
    const struct unit *unit = profile_unit(sides[DIFF_NEW].profile);
    return noise_can_be_told(sampling_of(&sides[DIFF_BASE]), amount_in(unit, base_amount),
                             sampling_of(&sides[DIFF_NEW]), amount_in(unit, new_amount));
}

/* Stricter than is_noise, since it allows for every function having had its chance. */
static bool is_clear_rise(const struct comparison *comparison, uint64_t base_amount,
                          uint64_t new_amount)
{
    const struct side *sides = comparison->sides;
    const struct unit *unit = profile_unit(sides[DIFF_NEW].profile);
    return noise_is_exceeded(
        noise_log_chance(sampling_of(&sides[DIFF_BASE]), amount_in(unit, base_amount),
                         sampling_of(&sides[DIFF_NEW]), amount_in(unit, new_amount)),
        comparison->candidates);
}

static json_t *calls_json(const struct comparison *comparison, const struct change *change,
                          enum diff_side which, uint64_t calls, bool counted)
{
    return counted && comparison->per_second ? json_real(calls_on(change, which, calls))
                                             : json_count_or_null(calls, counted);
}

static json_t *figures_json(const struct comparison *comparison, const struct change *change,
                            enum diff_side which)
{
    const struct side *side = &comparison->sides[which];
    const struct call_row *row = &change->rows[which];
    const struct unit *unit = profile_unit(side->profile);
    double share = row->used ? change->counted_shares[which] : side->counted_share;
    /* clang-format off */
    return json_pack("{sf sf so so so}",
        unit->self_field, amount_on(side, row->self),
        unit->total_field, amount_on(side, row->total),
        "calls", calls_json(comparison, change, which, row->calls, row->counted),
        "recursive_calls", calls_json(comparison, change, which, row->recursive_calls, row->counted),
        "counted_share", row->counted ? json_real(share) : json_null());
    /* clang-format on */
}

static json_t *change_json(const struct comparison *comparison, const struct change *change)
{
    const struct call_row *base = &change->rows[DIFF_BASE], *new = &change->rows[DIFF_NEW];
    /* clang-format off */
    return json_pack("{so so so so sb sb sb}",
        "name", text_to_json(change->name),
        "module", text_to_json(change->module),
        "base", figures_json(comparison, change, DIFF_BASE),
        "new", figures_json(comparison, change, DIFF_NEW),
        "self_within_noise", is_noise(comparison->sides, base->self, new->self),
        "total_within_noise", is_noise(comparison->sides, base->total, new->total),
        "total_rose_clearly", is_clear_rise(comparison, base->total, new->total));
    /* clang-format on */
}

static json_t *side_json(const struct comparison *comparison, const struct side *side,
                         struct error *error)
{
    const char *loss = profile_note_of_loss(side->profile);
    json_t *summary = answer_summary(side->profile);
    if (comparison->refused_rates)
        json_array_append_new(
            json_object_get(summary, "notes"),
            json_sprintf("The %s does not add up over time, so these are not figures per second.",
                         profile_metric(side->profile)->title));
    summary = json_answer_with(summary, "loss", loss ? text_to_json(loss) : json_null(), error);
    summary = json_answer_with(summary, "has_counts", json_boolean(side->has_counts), error);
    return json_answer_with(summary, "calls_divisor", json_real(side->calls_divisor), error);
}

static json_t *comparison_json(const struct comparison *comparison, struct error *error)
{
    const struct side *base = &comparison->sides[DIFF_BASE], *new = &comparison->sides[DIFF_NEW];
    json_t *functions = json_array();
    ARRAY_EACH (change, &comparison->changes)
        json_list_add(&functions, change_json(comparison, change));
    /* clang-format off */
    json_t *answer = json_pack("{so so sb sb sb}",
        "base", side_json(comparison, base, error),
        "new", side_json(comparison, new, error),
        "per_second", comparison->per_second,
        "total_within_noise", is_noise(comparison->sides, base->graph.total, new->graph.total),
        "total_rose_clearly", is_clear_rise(comparison, base->graph.total, new->graph.total));
    /* clang-format on */
    answer = json_answer_with(
        answer, "latency", latency_changes(base->profile, new->profile, comparison->only), error);
    return json_answer_with(answer, "functions", functions, error);
}

static bool read_request(struct comparison *comparison, const json_t *request, struct error *error)
{
    bool wants_rates = false;
    if (!field_read_flag(request, "per_second", &wants_rates, error))
        return false;
    bool is_level = profile_metric(comparison->sides[DIFF_NEW].profile)->merge == MERGE_LEVEL;
    comparison->per_second = wants_rates && !is_level;
    comparison->refused_rates = wants_rates && is_level;
    return field_read_text(request, "functions", &comparison->only, error);
}

json_t *answer_diff(const struct profile *base, const struct profile *new, const json_t *request,
                    struct error *error)
{
    CLEANUP(comparison_free)
    struct comparison comparison = {.sides = {{.profile = base}, {.profile = new}}};
    if (!read_request(&comparison, request, error) ||
        !prepare_side(&comparison.sides[DIFF_BASE], comparison.per_second, error) ||
        !prepare_side(&comparison.sides[DIFF_NEW], comparison.per_second, error))
        return NULL;
    if (!count_names(&comparison, DIFF_BASE) || !count_names(&comparison, DIFF_NEW) ||
        !add_side(&comparison, DIFF_BASE) || !add_side(&comparison, DIFF_NEW))
        return json_no_memory(error);

    const struct side *sides = comparison.sides;
    comparison.candidates =
        is_candidate(sides, sides[DIFF_BASE].graph.total, sides[DIFF_NEW].graph.total);
    ARRAY_EACH (change, &comparison.changes) {
        measure(sides, change);
        comparison.candidates +=
            is_candidate(sides, change->rows[DIFF_BASE].total, change->rows[DIFF_NEW].total);
    }
    ARRAY_SORT(&comparison.changes, compare_changes);
    return comparison_json(&comparison, error);
}
