/* Adds files, lines, inlined frames and the lines of blocks to one module's part of a profile. */
#include "lib/base/cleanup.h"
#include "lib/symbols/module_namer.h"
#include "lib/symbols/tables/line_table.h"

struct line_namer {
    struct module_namer *namer;
    const struct line_table *lines;
    uint32_t *inlined; /* by source function: the profile's function plus 1, or 0 until needed */
};

/* Asks for each location, in order, and then for the start of each function. */
static bool build_request(const struct module_namer *namer, struct line_request *request)
{
    const struct profile *profile = namer->profile;
    const struct symbol_table *table = namer->table;
    bool fits = true;
    for (size_t i = 0; i < namer->location_count; i++)
        fits &= ARRAY_PUSH(&request->addresses,
                           profile->locations.items[namer->locations[i]].key.address);
    for (size_t i = 0; i < table->symbols.count; i++)
        if (namer->functions[i])
            fits &= ARRAY_PUSH(&request->addresses,
                               table->symbols.items[table->symbols.items[i].function].address);
    ARRAY_EACH (block, &profile->blocks) {
        const struct location_key *at = &profile->locations.items[block->key.location].key;
        if (at->module == namer->module)
            fits &= ARRAY_PUSH(&request->counts, (struct block_count){at->address, block->count});
    }
    /* With no count at all, the program may be calling a hook of its own. */
    request->blocks = profile->blocks.count && (table->facts.flags & MODULE_COUNTS_BLOCKS);
    return fits;
}

static void set_definition(const struct line_namer *l, uint32_t function, uint32_t file,
                           uint32_t line)
{
    struct profile *profile = l->namer->profile;
    if (function == NO_ID || !file || profile->functions.items[function].file)
        return;
    profile->functions.items[function].file = profile_string(profile, line_text(l->lines, file));
    profile->functions.items[function].line = line;
}

static uint32_t new_inlined_function(const struct line_namer *l, const struct source_function *from)
{
    struct module_namer *namer = l->namer;
    struct profile *profile = namer->profile;
    const struct symbol *copy = from->address ? symbol_table_find(namer->table, from->address) : 0;
    if (copy && !(copy->flags & SYMBOL_UNNAMED))
        return namer_function_of(namer, copy);

    size_t known = profile->functions.count;
    const char *name = from->name ? line_text(l->lines, from->name) : "[inlined]";
    uint32_t id = profile_function(profile, name, namer->module);
    if (id == known && from->linker_name)
        profile->functions.items[id].symbol =
            profile_string(profile, line_text(l->lines, from->linker_name));
    return id;
}

static struct profile_frame convert(const struct line_namer *l, const struct source_frame *frame,
                                    uint64_t address)
{
    const struct source_function *from = &l->lines->functions.items[frame->function];
    uint32_t *inlined = &l->inlined[frame->function];
    if (frame->inlined && !*inlined)
        *inlined = new_inlined_function(l, from) + 1;
    uint32_t function = frame->inlined ? *inlined - 1 : namer_function_at(l->namer, address);
    set_definition(l, function, from->file, from->line);
    uint32_t file = profile_string(l->namer->profile, line_text(l->lines, frame->file));
    return (struct profile_frame){function, file, frame->line};
}

static void replace_frames(const struct line_namer *l, uint32_t location,
                           const struct source_place *place)
{
    struct profile *profile = l->namer->profile;
    struct profile_location *at = &profile->locations.items[location];
    if (!ARRAY_RESERVE(&profile->frames, place->frame_count)) {
        profile->failed = true;
        return;
    }
    if (place->frame_count > 1) {
        at->first_frame = (uint32_t)profile->frames.count;
        at->frame_count = place->frame_count;
        profile->frames.count += place->frame_count;
    }
    for (uint32_t i = 0; i < place->frame_count; i++)
        profile->frames.items[at->first_frame + i] =
            convert(l, &l->lines->frames.items[place->first_frame + i], at->key.address);
}

/* A block that never ran is a new location, whose one frame is that of its first line. */
static void add_block_line(const struct line_namer *l, const struct source_block_line *from)
{
    struct profile *profile = l->namer->profile;
    struct profile_block_line line = {profile_location(profile, l->namer->module, from->block),
                                      convert(l, &from->frame, from->block)};
    profile->failed |= !ARRAY_PUSH(&profile->block_lines, line);
    if (profile->failed || profile->locations.items[line.location].frame_count)
        return;
    struct profile_frame frame = {.function = namer_function_at(l->namer, from->block)};
    profile->locations.items[line.location].first_frame = (uint32_t)profile->frames.count;
    profile->locations.items[line.location].frame_count = 1;
    profile->failed |= !ARRAY_PUSH(&profile->frames, from->frame.inlined ? frame : line.frame);
}

static void apply(const struct line_namer *l, const struct line_request *request)
{
    struct module_namer *namer = l->namer;
    for (size_t i = namer->location_count; i < request->addresses.count; i++) {
        const struct source_frame *start = line_table_outer_frame(l->lines, i);
        struct profile_frame frame = convert(l, start, request->addresses.items[i]);
        set_definition(l, frame.function, start->file, start->line); /* assembly declares none */
    }
    for (size_t i = 0; i < namer->location_count; i++)
        replace_frames(l, namer->locations[i], &l->lines->places.items[i]);
    ARRAY_EACH (line, &l->lines->block_lines)
        add_block_line(l, line);
}

void namer_add_lines(struct module_namer *namer)
{
    struct profile *profile = namer->profile;
    AUTO_LINE_REQUEST struct line_request request = {0};
    AUTO_LINE_TABLE struct line_table lines = {0};
    struct error error;
    profile->failed |= !build_request(namer, &request);
    if (profile->failed || (!request.addresses.count && !request.blocks))
        return;
    if (!namer->source->read_lines(namer->source->context, &request, &lines, &error)) {
        profile->failed |= !strcmp(error.code, ERROR_NO_MEMORY);
        profile_note(profile, UNREADABLE_LINES_NOTE ": %s.",
                     profile_text(profile, profile->modules.items[namer->module].path),
                     error.message);
        return;
    }
    if (lines.is_split)
        profile_note(profile,
                     "Inlined frames are missing in %s, which keeps them in .dwo or .dwp files. "
                     "Build it without -gsplit-dwarf, or with clang's -fsplit-dwarf-inlining.",
                     profile_text(profile, profile->modules.items[namer->module].path));
    AUTO_FREE uint32_t *inlined = calloc(lines.functions.count + 1, sizeof *inlined);
    profile->failed |= !inlined;
    if (inlined)
        apply(&(struct line_namer){namer, &lines, inlined}, &request);
}
