/* Decodes a module's code from end to end, to find its branches, calls and padding. */
#include "common/code/sweep.h"

enum {
    FIRST_SITE_CAPACITY = 1024,
    LONGEST_TABLE = 1 << 14,
    LONGEST_PADDING = 128,
    NOP_WITH_ROOM = 8, /* its last five bytes can hold anything, and it is still a NOP */
    PADDING_ALIGNMENT = 8,
    LEA = 0x8d,
};

struct surveyed_function *survey_find(const struct survey *survey, uint64_t offset)
{
    struct surveyed_function *found = survey->functions;
    if (!survey->function_count || offset >= survey->code_size)
        return NULL;
    for (uint32_t count = survey->function_count; count > 1; count -= count / 2)
        found += found[count / 2].start <= offset ? count / 2 : 0;
    return offset - found->start < found->size ? found : NULL;
}

static struct surveyed_function *find_near(const struct survey *survey,
                                           struct surveyed_function *likely, uint64_t offset)
{
    return offset - likely->start < likely->size ? likely : survey_find(survey, offset);
}

static uint32_t number_of(const struct sweep *sweep, const struct surveyed_function *function)
{
    return (uint32_t)(function - sweep->survey->functions) + 1;
}

static struct function_links *links_of(struct sweep *sweep,
                                       const struct surveyed_function *function)
{
    return &sweep->links[number_of(sweep, function) - 1];
}

static void obstruct(struct surveyed_function *function, enum obstacle obstacle)
{
    if (!function->obstacle)
        function->obstacle = obstacle;
}

static void mark_target(struct sweep *sweep, uint64_t offset)
{
    if (offset >= sweep->survey->code_size)
        return;
    bool is_known = set_has(sweep->targets, (uint32_t)offset);
    set_add(is_known ? sweep->shared_targets : sweep->targets, (uint32_t)offset);
}

static bool grow_sites(struct survey *survey)
{
    uint32_t capacity = survey->site_capacity ? 2 * survey->site_capacity : FIRST_SITE_CAPACITY;
    struct call_site *sites = survey->allocate(capacity * sizeof *sites);
    if (!sites)
        return false;
    for (uint32_t i = 0; i < survey->site_count; i++)
        sites[i] = survey->sites[i];
    survey->release(survey->sites, survey->site_capacity * sizeof *sites);
    survey->sites = sites;
    survey->site_capacity = capacity;
    return true;
}

static void add_site(struct sweep *sweep, const struct x86_instruction *instruction, uint32_t end,
                     const struct surveyed_function *callee)
{
    struct survey *survey = sweep->survey;
    if (survey->site_count == survey->site_capacity && !grow_sites(survey)) {
        sweep->out_of_memory = true;
        return;
    }
    survey->sites[survey->site_count++] = (struct call_site){
        .end = end,
        .callee = number_of(sweep, callee) - 1,
        .displacement_size = instruction->immediate_size,
        .is_jump = instruction->flow != X86_CALL,
    };
}

/* A compiler writes the unwind entry of a .cold part just after its function's. */
static bool is_written_after(const struct surveyed_function *part,
                             const struct surveyed_function *function)
{
    return part->unwind_start == function->unwind_end;
}

static void note_jump(struct sweep *sweep, struct surveyed_function *from,
                      struct surveyed_function *to, uint64_t offset, bool is_conditional)
{
    bool to_start = offset == to->start;
    if (to == from) {
        if (to_start)
            to->facts |= FUNCTION_LOOPS_TO_ENTRY;
        return;
    }
    if (!to_start)
        links_of(sweep, from)->jumps_into = number_of(sweep, to);
    if (to_start || !(to->facts & FUNCTION_STARTS_AS_CALLED))
        links_of(sweep, to)->jumped_from = number_of(sweep, from);
    if ((to_start && is_conditional) || (is_written_after(to, from) && to != from + 1))
        to->facts |= FUNCTION_LOOKS_LIKE_PART;
}

/* Returns the function that it calls, if that is known. */
static struct surveyed_function *note_transfer(struct sweep *sweep, struct surveyed_function *from,
                                               const struct x86_instruction *instruction,
                                               uint32_t end)
{
    uint64_t offset = (uint64_t)((int64_t)end + instruction->immediate);
    bool is_inside = offset - from->start < from->size, is_call = instruction->flow == X86_CALL;
    struct surveyed_function *to = find_near(sweep->survey, from, offset);
    mark_target(sweep, offset);
    if (!to)
        return NULL;
    if (offset == to->start && (is_call || !is_inside))
        add_site(sweep, instruction, end, to);
    if (!is_call) {
        note_jump(sweep, from, to, offset, instruction->flow == X86_BRANCH);
        return NULL;
    }
    if (offset == to->start)
        to->facts |= FUNCTION_IS_CALLED;
    else if (!is_inside)
        obstruct(to, OBSTACLE_SEVERAL_ENTRIES);
    return to;
}

/* A table's length is not known, so it is followed for as long as it leads into the function or
 * one of its parts. Going too far only makes the survey more careful. */
static void follow_table(struct sweep *sweep, struct surveyed_function *function, uint64_t table,
                         size_t entry_size)
{
    const struct survey *survey = sweep->survey;
    bool has_entry = false, has_label = entry_size == sizeof(int32_t);
    for (uint64_t i = 0; i < LONGEST_TABLE && table % entry_size == 0; i++) {
        uint64_t entry = survey->read(survey->context, table + i * entry_size, entry_size);
        uint64_t address = entry_size == sizeof entry ? entry : table + (uint64_t)(int32_t)entry;
        uint64_t offset = address - survey->address;
        struct surveyed_function *to = find_near(survey, function, offset);
        if (!to && offset == function->start + function->size)
            continue; /* a case that cannot happen */
        if (!to || (to != function && (to->facts & FUNCTION_STARTS_AS_CALLED) &&
                    !is_written_after(to, function) && !is_written_after(function, to)))
            break;
        mark_target(sweep, offset);
        has_entry |= offset == function->start;
        has_label |= offset != to->start;
        if (to != function && has_label)
            note_jump(sweep, function, to, offset, false);
    }
    if (has_entry && has_label)
        function->facts |= FUNCTION_LOOPS_TO_ENTRY;
}

static void follow_tables(struct sweep *sweep, struct surveyed_function *function)
{
    const struct survey *survey = sweep->survey;
    struct x86_instruction instruction;
    uint32_t end = function->start + function->size;
    for (uint32_t at = function->start; decode_at(survey, at, end, &instruction);) {
        at += instruction.size;
        uint64_t table = (uint64_t)instruction.displacement;
        if (instruction.base == X86_RIP && x86_is_plain(&instruction, LEA)) {
            follow_table(sweep, function, survey->address + at + table, sizeof(int32_t));
            follow_table(sweep, function, survey->address + at + table, sizeof(uint64_t));
        } else if (instruction.base == X86_NO_REGISTER && instruction.index != X86_NO_REGISTER) {
            follow_table(sweep, function, table, sizeof(uint64_t));
        } else if (instruction.immediate_size == sizeof(int32_t) && !instruction.is_direct) {
            /* Without PIE, the address of a label or a table is a plain number. */
            mark_target(sweep, (uint32_t)instruction.immediate - survey->address);
            follow_table(sweep, function, (uint32_t)instruction.immediate, sizeof(uint64_t));
        }
    }
}

/* What is carried from one instruction of a function to the next. */
struct reading {
    struct surveyed_function *function;
    struct surveyed_function *flags_owner; /* entered since the flags were last set */
    uint32_t unreached_from;               /* where NOPs began that nothing falls into, or 0 */
    bool has_computed_jump;
};

/* A stub changes the flags, which compilers never keep across a call. Assembly sometimes does. */
static void follow_flags(struct sweep *sweep, struct reading *reading,
                         const struct x86_instruction *instruction, uint32_t at)
{
    enum x86_flag_use use = x86_flag_use(instruction);
    if (at != reading->function->start && set_has(sweep->targets, at))
        reading->flags_owner = NULL;
    else if (use == X86_READS_FLAGS)
        obstruct(reading->flags_owner, OBSTACLE_PASSES_FLAGS);
    if (use != X86_KEEPS_FLAGS || instruction->flow > X86_NOP)
        reading->flags_owner = NULL;
}

static void follow_padding(struct sweep *sweep, struct reading *reading,
                           const struct x86_instruction *instruction, uint32_t end)
{
    if (instruction->flow != X86_NOP) {
        bool stops = instruction->flow == X86_JUMP || instruction->flow == X86_RETURN;
        reading->unreached_from = stops ? end : 0;
        if (stops)
            set_add(sweep->after_stops, end);
        return;
    }
    if (reading->unreached_from && (sweep->survey->address + end) % PADDING_ALIGNMENT == 0)
        set_put(sweep->spare, reading->unreached_from, end - reading->unreached_from, true);
    else if (!reading->unreached_from && instruction->size >= NOP_WITH_ROOM &&
             sweep->survey->code[end - LONG_JUMP_SIZE - 1] == 0x84)
        set_put(sweep->spare, end - LONG_JUMP_SIZE, LONG_JUMP_SIZE, true);
}

static void read_instruction(struct sweep *sweep, struct reading *reading,
                             const struct x86_instruction *instruction, uint32_t at)
{
    uint32_t end = at + instruction->size;
    if (reading->flags_owner)
        follow_flags(sweep, reading, instruction, at);
    follow_padding(sweep, reading, instruction, end);
    sweep->donors[at / 64] |= (uint64_t)(instruction->size >= DONATED_SIZE) << at % 64;
    if (instruction->is_direct)
        reading->flags_owner = note_transfer(sweep, reading->function, instruction, end);
    else if (instruction->base == X86_RIP)
        mark_target(sweep, (uint64_t)((int64_t)end + instruction->displacement));
    else if (instruction->flow == X86_JUMP)
        reading->has_computed_jump = true;
    else if (instruction->map == X86_MAP_0F && instruction->opcode == 0x05)
        reading->function->facts |= FUNCTION_MAKES_SYSTEM_CALL;
}

/* Returns whether the bytes after the function are out of its reach. A call that ends a function
 * does not return. */
static bool read_function(struct sweep *sweep, struct surveyed_function *function)
{
    struct survey *survey = sweep->survey;
    struct reading reading = {.function = function, .flags_owner = function};
    struct x86_instruction instruction = {0};
    uint32_t at = function->start, end = at + function->size, first_site = survey->site_count;
    for (; at < end; at += instruction.size) {
        if (!decode_at(survey, at, end, &instruction) ||
            (survey->may_hold_breakpoints && survey->code[at] == X86_BREAKPOINT)) {
            survey->site_count = first_site;
            set_put(sweep->spare, function->start, function->size, false);
            obstruct(function, OBSTACLE_UNDECODABLE);
            return false;
        }
        read_instruction(sweep, &reading, &instruction, at);
    }
    if (reading.has_computed_jump)
        follow_tables(sweep, function);
    return !x86_falls_through(&instruction) || instruction.flow == X86_CALL ||
           reading.unreached_from;
}

/* Between functions lies padding, or code and data that have no unwind entry. Returns whether it
 * is padding. */
static bool read_gap(struct sweep *sweep, uint32_t start, uint32_t end, bool is_unreached)
{
    struct x86_instruction instruction;
    bool is_padding = end - start <= LONGEST_PADDING;
    for (uint32_t at = start; at < end;) {
        bool known = decode_at(sweep->survey, at, end, &instruction);
        is_padding &=
            known && (instruction.flow == X86_NOP || sweep->survey->code[at] == X86_BREAKPOINT);
        at += known ? instruction.size : 1;
        if (known && instruction.is_direct)
            mark_target(sweep, (uint64_t)((int64_t)at + instruction.immediate));
    }
    if (is_padding && is_unreached)
        set_put(sweep->spare, start, end - start, true);
    return is_padding;
}

/* A linker's table of jumps has whole entries, where a function would end with its jump. */
static bool is_linker_table(const struct survey *survey, const struct surveyed_function *function)
{
    struct x86_instruction first;
    uint32_t end = function->start + function->size;
    if (!decode_at(survey, function->start, end, &first) ||
        (x86_is_endbr(&first) && !decode_at(survey, function->start + first.size, end, &first)))
        return false;
    return first.flow == X86_JUMP && first.base == X86_RIP && function->size % 8 == 0;
}

static void find_parts(struct sweep *sweep)
{
    struct survey *survey = sweep->survey;
    for (uint32_t i = 0; i < survey->function_count; i++) {
        struct surveyed_function *function = &survey->functions[i];
        const struct function_links *links = &sweep->links[i];
        bool looks_like_part = (function->facts & FUNCTION_LOOKS_LIKE_PART) ||
                               (links->jumps_into && links->jumps_into == links->jumped_from);
        if (!(function->facts & FUNCTION_STARTS_AS_CALLED) || is_linker_table(survey, function) ||
            (looks_like_part && !(function->facts & FUNCTION_IS_CALLED)))
            function->obstacle = OBSTACLE_NOT_A_FUNCTION;
    }
    for (uint32_t i = 0; i < survey->site_count; i++) {
        const struct call_site *site = &survey->sites[i];
        const struct surveyed_function *from =
            site->is_jump ? survey_find(survey, site->end - 1) : NULL;
        if (from && from->obstacle == OBSTACLE_NOT_A_FUNCTION &&
            links_of(sweep, from)->jumped_from == site->callee + 1)
            survey->functions[site->callee].facts |= FUNCTION_LOOPS_TO_ENTRY;
    }
}

static void keep_targets_out_of_spare(struct sweep *sweep)
{
    for (uint32_t word = 0; word <= sweep->survey->code_size / 64; word++) {
        for (uint64_t both; (both = sweep->targets[word] & sweep->spare[word]);)
            for (uint32_t at = word * 64 + (uint32_t)__builtin_ctzll(both);
                 set_has(sweep->spare, at); at++)
                set_put(sweep->spare, at, 1, false);
    }
}

void sweep_code(struct sweep *sweep)
{
    struct survey *survey = sweep->survey;
    uint32_t at = 0;
    bool is_unreached = false;
    for (uint32_t i = 0; i < survey->function_count; i++) {
        struct surveyed_function *function = &survey->functions[i];
        if (read_gap(sweep, at, function->start, is_unreached))
            function->facts |= FUNCTION_FOLLOWS_PADDING;
        is_unreached = read_function(sweep, function);
        at = function->start + function->size;
    }
    read_gap(sweep, at, survey->code_size, false);
    find_parts(sweep);
    keep_targets_out_of_spare(sweep);
}
