/* Keeps or drops the stacks that pass through some functions.
 *
 * A count belongs to one caller and callee, not to a stack. So we work out, from the stacks and the
 * arcs together, every situation in which each function was seen to run. Its calls stay where each
 * caller is always inside the selection or always outside it, and are otherwise unknown. */
#include "lib/analysis/select/filters.h"
#include "lib/analysis/select/row_filter.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/names/names.h"

/* A situation is what the frames so far have matched. A set of them has a bit for each. */
enum { FOCUSED = 1 << 0, IGNORED = 1 << 1, SITUATIONS = 4, SELECTED_ONLY = 1 << FOCUSED };

struct function_facts {
    uint8_t matches; /* a situation */
    uint8_t situations;
    bool is_called;
    bool has_selected_calls;
    bool has_other_calls;
    uint32_t first_arc; /* from it; this and `next_arcs` hold ids plus one */
};

struct stack_filter {
    struct profile *profile;
    uint8_t at_root;
    struct function_facts *functions;
    uint32_t *next_arcs;
};

static unsigned with_matches(unsigned situations, unsigned matches)
{
    unsigned result = 0;
    for (unsigned situation = 0; situation < SITUATIONS; situation++)
        if (situations & 1U << situation)
            result |= 1U << (situation | matches);
    return result;
}

static void match_functions(struct stack_filter *filter, const struct selection_texts *globs,
                            unsigned meaning)
{
    struct profile *profile = filter->profile;
    for (size_t i = 0; i < globs->count; i++) {
        bool any = false;
        for (uint32_t id = 0; id < profile->functions.count; id++) {
            if (name_matches(globs->items[i], profile_function_name(profile, id))) {
                filter->functions[id].matches |= meaning;
                any = true;
            }
        }
        if (!any)
            profile_note(
                profile,
                "No function in the profile matches --%s \"%.200s\". A pattern must match "
                "a whole name, so try a * at each end; an inlined function needs --inline.",
                meaning == FOCUSED ? "focus" : "ignore", globs->items[i]);
    }
}

static struct function_facts *holder_of(const struct stack_filter *filter, uint32_t location)
{
    return &filter->functions[profile_outer_frame(filter->profile, location)->function];
}

static unsigned location_matches(const struct stack_filter *filter, uint32_t location)
{
    const struct profile *profile = filter->profile;
    const struct profile_location *at = &profile->locations.items[location];
    unsigned matches = holder_of(filter, location)->matches;
    for (uint32_t i = 0; profile->show_inlined && i < at->frame_count; i++)
        matches |= filter->functions[profile->frames.items[at->first_frame + i].function].matches;
    return matches;
}

static bool judge_stacks(struct stack_filter *filter, bool *selected)
{
    const struct profile *profile = filter->profile;
    AUTO_FREE uint8_t *situations = malloc(profile->stacks.count + 1);
    if (!situations)
        return false;
    for (size_t id = 0; id < profile->stacks.count; id++) {
        struct stack_key at = profile->stacks.items[id].key;
        unsigned above = at.parent == NO_ID ? filter->at_root : situations[at.parent];
        struct function_facts *holder = holder_of(filter, at.location);
        holder->situations |= 1U << (above | holder->matches);
        situations[id] = (uint8_t)(above | location_matches(filter, at.location));
        selected[id] = situations[id] == FOCUSED;
    }
    return true;
}

static unsigned situations_of_call(const struct stack_filter *filter, const struct arc_key *arc)
{
    return with_matches(holder_of(filter, arc->caller)->situations,
                        location_matches(filter, arc->caller) |
                            holder_of(filter, arc->callee)->matches);
}

static void link_arcs(struct stack_filter *filter)
{
    const struct profile *profile = filter->profile;
    for (uint32_t id = 0; id < profile->arcs.count; id++) {
        struct function_facts *caller = holder_of(filter, profile->arcs.items[id].key.caller);
        struct function_facts *callee = holder_of(filter, profile->arcs.items[id].key.callee);
        filter->next_arcs[id] = caller->first_arc;
        caller->first_arc = id + 1;
        callee->is_called |= caller != callee;
    }
}

/* A function is queued again only when its set grows, so at most SITUATIONS times. */
static bool spread_situations(struct stack_filter *filter)
{
    const struct profile *profile = filter->profile;
    AUTO_ARRAY ARRAY(const struct function_facts *) queue = {0};
    for (size_t id = 0; id < profile->functions.count; id++) {
        struct function_facts *function = &filter->functions[id];
        if (!function->is_called)
            function->situations |= 1U << (filter->at_root | function->matches);
        if (!ARRAY_PUSH(&queue, function))
            return false;
    }
    while (queue.count) {
        const struct function_facts *caller = queue.items[--queue.count];
        for (uint32_t next = caller->first_arc; next; next = filter->next_arcs[next - 1]) {
            const struct arc_key *arc = &profile->arcs.items[next - 1].key;
            struct function_facts *callee = holder_of(filter, arc->callee);
            unsigned added = situations_of_call(filter, arc) & ~(unsigned)callee->situations;
            callee->situations |= added;
            if (added && !ARRAY_PUSH(&queue, callee))
                return false;
        }
    }
    return true;
}

static void judge_arcs(struct stack_filter *filter, bool *unknown_calls)
{
    ARRAY_EACH (arc, &filter->profile->arcs) {
        struct function_facts *callee = holder_of(filter, arc->key.callee);
        unsigned situations = situations_of_call(filter, &arc->key);
        if (situations == SELECTED_ONLY) {
            callee->has_selected_calls = true;
        } else if (situations && !(situations & SELECTED_ONLY)) {
            callee->has_other_calls = true;
            arc->count = 0;
        } else {
            unknown_calls[callee - filter->functions] = true;
        }
    }
}

static bool select_counts(struct stack_filter *filter)
{
    struct profile *profile = filter->profile;
    size_t count = profile->functions.count;
    AUTO_FREE bool *unknown_calls = calloc(count + 1, sizeof *unknown_calls);
    AUTO_FREE bool *unknown_lines = calloc(count + 1, sizeof *unknown_lines);
    link_arcs(filter);
    if (!unknown_calls || !unknown_lines || !spread_situations(filter))
        return false;
    judge_arcs(filter, unknown_calls);

    bool any_unknown = false;
    for (size_t id = 0; id < count; id++) {
        const struct function_facts *function = &filter->functions[id];
        /* Such as main, which is on the selected stacks though it was called outside them. */
        unknown_calls[id] |= function->has_other_calls && !function->has_selected_calls;
        unknown_lines[id] = function->situations != SELECTED_ONLY;
        any_unknown |= unknown_calls[id];
    }
    if (any_unknown)
        profile_note(profile, "Calls are counted by caller, not by stack, so they are shown only "
                              "where they can be placed inside the selection.");
    return forget_counts(profile, unknown_calls, unknown_lines);
}

bool select_stacks(struct profile *profile, const struct selection_texts *focus,
                   const struct selection_texts *ignore)
{
    AUTO_FREE struct function_facts *functions =
        calloc(profile->functions.count + 1, sizeof *functions);
    AUTO_FREE uint32_t *next_arcs = calloc(profile->arcs.count + 1, sizeof *next_arcs);
    AUTO_FREE bool *selected = calloc(profile->stacks.count + 1, sizeof *selected);
    struct stack_filter filter = {profile, focus->count ? 0 : FOCUSED, functions, next_arcs};
    if (!functions || !next_arcs || !selected)
        return false;
    match_functions(&filter, focus, FOCUSED);
    match_functions(&filter, ignore, IGNORED);
    return judge_stacks(&filter, selected) && select_counts(&filter) &&
           row_filter_apply(profile, &(struct row_filter){.stacks = selected});
}
