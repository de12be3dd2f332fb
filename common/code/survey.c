/* Chooses the instruction that each function's jump replaces, and shares out the padding. */
#include "common/code/survey.h"

#include "common/code/sweep.h"

enum {
    NOP = 0x90,
    ENDBR_SIZE = 4,
    NOPS_BEFORE_ENTRY = 16,

    /* As the second byte of a short jump, the instruction CMC leads this far back from its end. */
    CMC_DISTANCE = 11,
};

/* An instruction that a jump could replace. */
struct place {
    uint8_t at;
    uint8_t size;
    bool ends_flow;
    bool is_last_resort; /* in a stub it would hide a crash's address, or a tail call's caller */
};

struct places {
    struct place list[MOST_MOVED_BYTES];
    size_t count;
};

static bool is_spare(const struct sweep *sweep, uint32_t offset, uint32_t size)
{
    for (uint32_t at = offset; at < offset + size; at++)
        if (at >= sweep->survey->code_size || !set_has(sweep->spare, at))
            return false;
    return true;
}

static uint32_t take_relay(struct sweep *sweep, uint32_t offset, uint8_t *original)
{
    set_put(sweep->spare, offset, LONG_JUMP_SIZE, false);
    copy_code(sweep->survey, original, offset, LONG_JUMP_SIZE);
    return offset;
}

/* The lowest in reach, which leaves the most for later functions. Returns 0 for none. */
static uint32_t find_relay(struct sweep *sweep, uint32_t jump_end, uint8_t *original)
{
    uint32_t at = jump_end > -INT8_MIN ? jump_end + INT8_MIN : 1;
    while (at <= jump_end + INT8_MAX && at < sweep->survey->code_size) {
        uint64_t rest = sweep->spare[at / 64] >> at % 64;
        if ((rest & 1) && is_spare(sweep, at, LONG_JUMP_SIZE) &&
            is_in_one_line(sweep->survey, at + 1, LONG_JUMP_SIZE - 1))
            return take_relay(sweep, at, original);
        at += rest >> 1 ? 1 + (uint32_t)__builtin_ctzll(rest >> 1) : 64 - at % 64;
    }
    return 0;
}

/* Only the entry may lead to a place, or a loop would look like a call. */
static bool next_movable(const struct sweep *sweep, const struct surveyed_function *function,
                         uint32_t at, struct x86_instruction *instruction)
{
    return decode_at(sweep->survey, function->start + at, function->start + function->size,
                     instruction) &&
           at + instruction->size <= MOST_MOVED_BYTES && can_move_out(function, instruction) &&
           !(at && set_has(sweep->targets, function->start + at));
}

static void list_places(const struct sweep *sweep, const struct surveyed_function *function,
                        struct places *places)
{
    struct prologue prologue;
    struct x86_instruction instruction;
    prologue_start(&prologue);
    places->count = 0;
    for (uint8_t at = 0; next_movable(sweep, function, at, &instruction); at += instruction.size) {
        if (!x86_is_endbr(&instruction))
            places->list[places->count++] =
                (struct place){at, instruction.size, !x86_falls_through(&instruction),
                               instruction_may_fault(&instruction) || instruction.flow == X86_JUMP};
        if (!prologue_add(&prologue, &instruction))
            break;
    }
}

static bool choose(struct sweep *sweep, struct surveyed_function *function, uint8_t at,
                   uint8_t moved_size, uint8_t jump_size)
{
    uint8_t jump_end = at + jump_size;
    function->jump_at = at;
    function->jump_size = jump_size;
    function->moved_size = moved_size;
    uint8_t size = jump_end > moved_size ? jump_end : moved_size;
    copy_code(sweep->survey, function->original, function->start, size);
    set_put(sweep->spare, function->start, size, false);
    set_put(sweep->donors, function->start, size, false);
    return true;
}

/* A jump may run on into padding that nothing reaches. */
static bool fits(const struct sweep *sweep, const struct surveyed_function *function,
                 const struct place *place, uint8_t jump_size)
{
    uint32_t offset = function->start + place->at;
    return is_in_one_line(sweep->survey, offset, jump_size) &&
           (place->size >= jump_size ||
            (place->ends_flow && is_spare(sweep, offset + place->size, jump_size - place->size)));
}

static bool try_places(struct sweep *sweep, struct surveyed_function *function,
                       const struct places *places, uint8_t jump_size, bool last_resort)
{
    for (const struct place *place = places->list; place < places->list + places->count; place++) {
        if (place->is_last_resort != last_resort || !fits(sweep, function, place, jump_size) ||
            (jump_size == SHORT_JUMP_SIZE && place->size < jump_size))
            continue;
        if (jump_size == SHORT_JUMP_SIZE) {
            function->relay.offset = find_relay(sweep, function->start + place->at + jump_size,
                                                function->relay.original);
            if (!function->relay.offset)
                continue;
        }
        return choose(sweep, function, place->at, place->at + place->size, jump_size);
    }
    return false;
}

static bool try_donors(struct sweep *sweep, struct surveyed_function *function,
                       const struct places *places, bool last_resort)
{
    for (const struct place *place = places->list; place < places->list + places->count; place++) {
        uint32_t offset = function->start + place->at;
        if (place->is_last_resort != last_resort || place->size < SHORT_JUMP_SIZE ||
            !fits(sweep, function, place, SHORT_JUMP_SIZE))
            continue;
        set_put(sweep->donors, function->start, place->at + place->size, false);
        if (donor_take(sweep, offset + SHORT_JUMP_SIZE, &function->relay))
            return choose(sweep, function, place->at, place->at + place->size, SHORT_JUMP_SIZE);
    }
    return false;
}

/* Before the program has started, nothing can be between the instructions. A debugger may later
 * write a breakpoint over the start of any, so each start must fall on a low byte of the
 * displacement, which can be a breakpoint already. Prefixes on the jump line them up. */
static bool try_several(struct sweep *sweep, struct surveyed_function *function, uint8_t from,
                        uint8_t jump_size)
{
    struct x86_instruction instruction;
    struct place all = {.at = from};
    unsigned starts = 0, displacement_at = jump_size - sizeof(int32_t);
    while (all.size < jump_size && !all.ends_flow &&
           next_movable(sweep, function, all.at + all.size, &instruction)) {
        starts |= all.size ? 1U << all.size : 0;
        all.size += instruction.size;
        all.ends_flow = !x86_falls_through(&instruction);
        if (instruction.flow == X86_BRANCH)
            break; /* it grows when moved, so it must be the last */
    }
    uint8_t breakable = (uint8_t)(starts >> displacement_at);
    uint64_t end = sweep->survey->address + function->start + from + jump_size;
    if (!fits(sweep, function, &all, jump_size) || (starts & ~(3U << displacement_at)) ||
        ((breakable & 1) && (end + X86_BREAKPOINT) % LANDING_PERIOD > LAST_LANDING_OFFSET))
        return false;
    function->facts |= FUNCTION_NEEDS_NO_THREADS;
    function->breakable = breakable;
    sweep->survey->overlay_count++;
    return choose(sweep, function, all.at, all.at + all.size, jump_size);
}

/* -fpatchable-function-entry leaves two bytes of NOP, and more before the function. gcc's two are
 * separate instructions, so the jump's second byte must be harmless by itself. */
static bool try_compilers_nops(struct sweep *sweep, struct surveyed_function *function)
{
    const struct survey *survey = sweep->survey;
    struct x86_instruction first;
    if (!(function->facts & FUNCTION_HAS_NOPS) ||
        !decode_at(survey, function->start, survey->code_size, &first))
        return false;
    uint8_t at = x86_is_endbr(&first) ? ENDBR_SIZE : 0;
    uint32_t end = function->start + at + SHORT_JUMP_SIZE;
    if (function->start < NOPS_BEFORE_ENTRY || end > function->start + function->size ||
        !is_in_one_line(survey, end - SHORT_JUMP_SIZE, SHORT_JUMP_SIZE) ||
        !is_in_one_line(survey, end - CMC_DISTANCE + 1, LONG_JUMP_SIZE - 1) ||
        (survey->code[end - 2] != NOP && survey->code[end - 2] != 0x66) ||
        survey->code[end - 1] != NOP)
        return false;
    for (uint32_t before = function->start - NOPS_BEFORE_ENTRY; before < function->start; before++)
        if (survey->code[before] != NOP || survey_find(survey, before))
            return false;
    function->relay.offset = take_relay(sweep, end - CMC_DISTANCE, function->relay.original);
    return choose(sweep, function, at, at + SHORT_JUMP_SIZE, SHORT_JUMP_SIZE);
}

static bool lacks_jump(const struct surveyed_function *function)
{
    return !function->obstacle && !function->jump_size;
}

/* Jumps that need no relay come first, as some of them need the padding beside them. */
static void plan_function(struct sweep *sweep, struct surveyed_function *function, bool with_relays)
{
    struct places places;
    if (!lacks_jump(function) || try_compilers_nops(sweep, function))
        return;
    list_places(sweep, function, &places);
    if (!with_relays)
        try_places(sweep, function, &places, LONG_JUMP_SIZE, false);
    else if (!try_places(sweep, function, &places, SHORT_JUMP_SIZE, false) &&
             !try_places(sweep, function, &places, LONG_JUMP_SIZE, true))
        try_places(sweep, function, &places, SHORT_JUMP_SIZE, true);
}

/* Functions that have no taps choose first. For the others a jump is still better: it is faster,
 * and serves hooks too. */
static void plan_donor(struct sweep *sweep, struct surveyed_function *function, bool with_taps)
{
    struct places places;
    if (!lacks_jump(function) || with_taps != (function->tap_count != 0))
        return;
    list_places(sweep, function, &places);
    if (try_donors(sweep, function, &places, false) || try_donors(sweep, function, &places, true))
        function->tap_count = 0;
    for (const struct tap *tap = sweep->survey->taps + function->first_tap;
         tap < sweep->survey->taps + function->first_tap + function->tap_count; tap++)
        set_add(sweep->tap_ends, tap->offset + tap->size - 1);
}

/* A debugger's breakpoint for such a function goes just after push %rbp; mov %rsp,%rbp. */
static bool makes_a_frame(const struct survey *survey, const struct surveyed_function *function)
{
    const uint8_t *code = survey->code + function->start;
    return function->size > 4 && code[0] == 0x55 && code[1] == 0x48 && code[2] == 0x89 &&
           code[3] == 0xe5;
}

static void plan_several(struct sweep *sweep, struct surveyed_function *function)
{
    struct places places;
    if (!lacks_jump(function) || (function->tap_count && makes_a_frame(sweep->survey, function)))
        return;
    list_places(sweep, function, &places);
    for (size_t i = 0; i < places.count; i++)
        for (unsigned size = LONG_JUMP_SIZE; size <= LONGEST_JUMP; size++)
            if (try_several(sweep, function, places.list[i].at, (uint8_t)size))
                return;
}

static bool needs_taps(const struct surveyed_function *function)
{
    return lacks_jump(function) && !(function->facts & FUNCTION_LOOPS_TO_ENTRY);
}

static void add_taps(struct sweep *sweep, struct surveyed_function *function)
{
    struct survey *survey = sweep->survey;
    struct tap *taps = survey->taps + survey->tap_count;
    function->first_tap = survey->tap_count;
    function->tap_count = taps_find(sweep, function, taps);
    survey->tap_count += function->tap_count;
    for (const struct tap *tap = taps; tap < taps + function->tap_count; tap++)
        set_put(sweep->donors, tap->offset, 1, false);
}

static bool plan_taps(struct sweep *sweep)
{
    struct survey *survey = sweep->survey;
    uint32_t capacity = 1;
    for (uint32_t i = 0; i < survey->function_count; i++)
        capacity += needs_taps(&survey->functions[i]) ? MOST_TAPS : 0;
    survey->taps = survey->allocate(capacity * sizeof *survey->taps);
    survey->tap_capacity = capacity;
    for (uint32_t i = 0; i < survey->function_count && survey->taps; i++)
        if (needs_taps(&survey->functions[i]))
            add_taps(sweep, &survey->functions[i]);
    return survey->taps != NULL;
}

/* A site that is left out still counts, at its callee's entry. */
static bool plan_site(struct sweep *sweep, struct call_site *site)
{
    const struct survey *survey = sweep->survey;
    if (!survey->functions[site->callee].jump_size || set_has(sweep->tap_ends, site->end - 1))
        return false;
    struct surveyed_function *caller = site->is_jump ? survey_find(survey, site->end - 1) : NULL;
    site->is_moved = caller && site->end <= caller->start + caller->moved_size;
    if (site->is_moved) {
        caller->facts |= FUNCTION_MOVES_A_SITE;
        return true;
    }
    if (site->displacement_size == 1)
        return (site->relay = find_relay(sweep, site->end, site->relay_original)) != 0;
    return !site->is_jump || !site_is_split(survey, site);
}

static bool plan(struct sweep *sweep)
{
    struct survey *survey = sweep->survey;
    for (int with_relays = 0; with_relays <= 1; with_relays++)
        for (uint32_t i = 0; i < survey->function_count; i++)
            plan_function(sweep, &survey->functions[i], with_relays);
    if (!plan_taps(sweep))
        return false;
    for (int with_taps = 0; with_taps <= 1; with_taps++)
        for (uint32_t i = 0; i < survey->function_count; i++)
            plan_donor(sweep, &survey->functions[i], with_taps);
    for (uint32_t i = 0; i < survey->function_count; i++)
        plan_several(sweep, &survey->functions[i]);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < survey->site_count; i++)
        if (plan_site(sweep, &survey->sites[i]))
            survey->sites[kept++] = survey->sites[i];
    survey->site_count = kept;
    return true;
}

enum obstacle survey_counting_obstacle(const struct surveyed_function *function)
{
    if (function->obstacle)
        return function->obstacle;
    if (function->facts & FUNCTION_LOOPS_TO_ENTRY)
        return OBSTACLE_LOOPS_TO_ENTRY;
    return function->jump_size || function->tap_count ? OBSTACLE_NONE : OBSTACLE_NO_ROOM;
}

bool survey_code(struct survey *survey)
{
    enum { SETS = 6 };
    size_t words = survey->code_size / 64 + 2;
    size_t size =
        SETS * words * sizeof(uint64_t) + survey->function_count * sizeof(struct function_links);
    uint64_t *space = survey->allocate(size);
    if (!space)
        return false;
    struct sweep sweep = {
        .survey = survey,
        .targets = space,
        .shared_targets = space + words,
        .after_stops = space + 2 * words,
        .tap_ends = space + 3 * words,
        .spare = space + 4 * words,
        .donors = space + 5 * words,
        .links = (void *)(space + SETS * words),
    };
    sweep_code(&sweep);
    bool done = !sweep.out_of_memory && plan(&sweep);
    survey->release(space, size);
    return done;
}

void survey_release(struct survey *survey)
{
    if (survey->sites)
        survey->release(survey->sites, survey->site_capacity * sizeof *survey->sites);
    if (survey->taps)
        survey->release(survey->taps, survey->tap_capacity * sizeof *survey->taps);
}
