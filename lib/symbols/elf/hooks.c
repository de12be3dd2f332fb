/* Reads code and relocations for the traces of -pg, count_cflags and trace-pc. */
#include "lib/symbols/elf/hooks.h"

#include "lib/symbols/elf/relocations.h"

/* How far before a function its patchable bytes may start, and how far into it: past endbr64. */
enum { MAX_PATCH_LEAD = 64, MAX_PATCH_OFFSET = 4 };

static bool names_hook(const char *name, enum hook_kind kind)
{
    static const struct {
        const char *name;
        enum hook_kind kind;
    } hooks[] = {
        {"mcount", HOOK_CALLS},     {"_mcount", HOOK_CALLS},
        {"__fentry__", HOOK_CALLS}, {"__sanitizer_cov_trace_pc", HOOK_BLOCKS},
        {"dlopen", HOOK_LOADER},    {"dlmopen", HOOK_LOADER},
        {"dlsym", HOOK_LOADER},     {"dlvsym", HOOK_LOADER},
    };
    if (name[0] != '_' && name[0] != 'm' && name[0] != 'd')
        return false;
    size_t length = strcspn(name, "@");
    for (size_t i = 0; i < LENGTH_OF(hooks); i++)
        if (!strncmp(name, hooks[i].name, length) && !hooks[i].name[length])
            return hooks[i].kind == kind;
    return false;
}

static void add_way(struct hook *hook, uint64_t address)
{
    if (address && hook->count < LENGTH_OF(hook->ways))
        hook->ways[hook->count++] = address;
}

void hook_find(struct hook *hook, enum hook_kind kind, Elf *code, const struct symbol_table *table)
{
    *hook = (struct hook){0};
    ARRAY_EACH (symbol, &table->symbols)
        if (names_hook(symbol_text(table, symbol->linker_name), kind))
            add_way(hook, symbol->address);
    for (struct relocation at = {.section.elf = code}; relocation_next(&at);)
        if (at.kind == RELOCATION_IMPORT && names_hook(at.name, kind))
            add_way(hook, at.slot);
}

bool hook_is_target(const struct hook *hook, const struct instruction *instruction)
{
    for (size_t i = 0; i < hook->count; i++)
        if (hook->ways[i] == instruction->target || hook->ways[i] == instruction->slot)
            return true;
    return false;
}

struct code symbol_code(Elf *elf, const struct symbol *symbol)
{
    const uint8_t *bytes = elf_file_bytes_at(elf, symbol->address, symbol->size);
    return (struct code){elf_file_machine(elf), symbol->address, bytes, bytes ? symbol->size : 0};
}

/* The compiler calls the hook before the function's first branch, but a prologue may hold a loop
 * that probes the stack, or a check that splits it. */
static bool calls_hook(const struct hook *hook, const struct code *code)
{
    enum { MAX_PROLOGUE = 64 };
    struct instruction instruction;
    size_t offset = 0;
    for (int i = 0; i < MAX_PROLOGUE && instruction_decode(&instruction, code, offset); i++) {
        if (instruction.flow == FLOW_CALL && hook_is_target(hook, &instruction))
            return true;
        offset += instruction.size;
    }
    return false;
}

static void mark_callers(struct symbol_table *table, Elf *elf, enum hook_kind kind)
{
    struct hook hook;
    hook_find(&hook, kind, elf, table);
    for (size_t i = 0; hook.count && i < table->symbols.count; i++) {
        struct code code = symbol_code(elf, &table->symbols.items[i]);
        if (calls_hook(&hook, &code)) {
            table->symbols.items[i].flags |= kind == HOOK_CALLS ? SYMBOL_HOOKED : 0;
            table->facts.flags |= kind == HOOK_CALLS ? MODULE_CALLS_HOOK : MODULE_COUNTS_BLOCKS;
        }
    }
}

static void mark_site(struct symbol_table *table, uint64_t site)
{
    if (site <= MAX_PATCH_OFFSET)
        return;
    size_t rank = symbol_table_rank(table, site);
    struct symbol *before = rank ? &table->symbols.items[rank - 1] : NULL;
    struct symbol *after = rank < table->symbols.count ? &table->symbols.items[rank] : NULL;
    if (before && site - before->address <= MAX_PATCH_OFFSET &&
        site - before->address < before->size) {
        before->flags |= SYMBOL_PATCHABLE;
    } else if (after && after->address - site <= MAX_PATCH_LEAD) {
        after->flags |= SYMBOL_PATCHABLE;
        after->lead = (uint32_t)(after->address - site);
        if (before && site - before->address < before->size) /* it had no size of its own */
            before->size = (uint32_t)(site - before->address);
    }
    table->facts.flags |= MODULE_IS_PATCHABLE;
}

static void mark_patchable(struct symbol_table *table, Elf *elf)
{
    struct section section;
    if (!section_find(&section, elf, "__patchable_function_entries"))
        return;
    size_t size;
    const uint8_t *bytes = section_bytes(&section, &size);
    uint64_t site;
    for (size_t offset = 0; offset + sizeof site <= size; offset += sizeof site) {
        memcpy(&site, bytes + offset, sizeof site);
        mark_site(table, site);
    }
    /* lld leaves zeros in the section, and the addresses only here. */
    for (struct relocation at = {.section.elf = elf}; relocation_next(&at);)
        if (at.kind == RELOCATION_RELATIVE && at.slot - section.header.sh_addr < size)
            mark_site(table, at.target);
}

void hooks_mark(struct symbol_table *table, Elf *code)
{
    mark_callers(table, code, HOOK_CALLS);
    mark_callers(table, code, HOOK_BLOCKS);
    mark_patchable(table, code);
}
