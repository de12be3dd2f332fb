/* Decides which symbols make up one function, and what that function is called. */
#include "lib/base/cleanup.h"
#include "lib/base/pool.h"
#include "lib/symbols/elf/candidates.h"
#include "lib/symbols/names/names.h"
#include "lib/symbols/tables/packing.h"

/* A name within the scope where it means one function. */
struct scoped_name {
    struct scoped_key {
        uint32_t base; /* in `bases` */
        uint32_t unit; /* 0 for the whole module */
    } key;
    uint32_t symbol; /* the function's main one */
};

struct grouping {
    struct symbol_table *table;
    struct pool bases; /* linker names without clone suffixes */
    TABLE(struct scoped_name) names;
    ARRAY(uint32_t) holders; /* by base: how many functions go by it */
    struct pool labels;      /* the names given to static functions that needed their file's */
    struct buffer scratch;
};

static void grouping_free(struct grouping *grouping)
{
    pool_free(&grouping->bases);
    table_free(&grouping->names);
    ARRAY_FREE(&grouping->holders);
    pool_free(&grouping->labels);
    buffer_free(&grouping->scratch);
}

/* Clones of a C++ inline function are local to each file that has one, yet are one function. */
static bool may_have_namesakes(const struct candidate *candidate)
{
    const char *name = candidate->name;
    return (candidate->flags & SYMBOL_LOCAL) &&
           (strncmp(name, "_Z", 2) != 0 || name[2] == 'L' || strstr(name, "_GLOBAL__N_"));
}

static uint32_t scope_of(const struct candidate *candidate)
{
    return candidate->unit && may_have_namesakes(candidate) ? candidate->unit_number : 0;
}

static uint32_t intern_base(struct grouping *grouping, const struct candidate *candidate)
{
    size_t length = candidate->name_length;
    if (candidate->flags & SYMBOL_CLONE) {
        size_t shorter = name_length_without_clone(candidate->name);
        length = shorter < length ? shorter : length;
    }
    uint32_t base = pool_intern(&grouping->bases, candidate->name, length);
    return base == grouping->holders.count && !ARRAY_PUSH(&grouping->holders, 0) ? NO_ID : base;
}

/* Every alias is entered, since fwrite's cold part is called _IO_fwrite.cold. */
static bool join(struct grouping *grouping, const struct candidate *candidate)
{
    struct scoped_key key = {intern_base(grouping, candidate), scope_of(candidate)};
    if (key.base == NO_ID)
        return false;
    const struct scoped_name *known = TABLE_FIND(&grouping->names, &key);
    if (!known && (candidate->flags & SYMBOL_CLONE))
        known = TABLE_FIND(&grouping->names, &((struct scoped_key){key.base, 0}));
    struct symbol *symbols = grouping->table->symbols.items;
    if (known) {
        if (candidate->chosen && !(candidate->flags & SYMBOL_CLONE) &&
            may_have_namesakes(candidate))
            grouping->holders.items[key.base]++; /* the linker has left out their files */
        else if (candidate->chosen)
            symbols[candidate->symbol].function = symbols[known->symbol].function;
        return true;
    }
    struct scoped_name *fresh = TABLE_INTERN(&grouping->names, &key);
    if (!fresh)
        return false;
    fresh->symbol = candidate->symbol;
    grouping->holders.items[key.base] += candidate->chosen;
    return true;
}

/* In this order, so that a function's main symbol is its plain one, or failing that a hot one. */
enum pass { PASS_PLAIN, PASS_ALIASES, PASS_CLONES, PASS_COLD, PASS_COUNT };

static enum pass pass_of(const struct candidate *candidate)
{
    if (!(candidate->flags & SYMBOL_CLONE))
        return candidate->chosen ? PASS_PLAIN : PASS_ALIASES;
    return strstr(candidate->name, ".cold") ? PASS_COLD : PASS_CLONES;
}

static bool group(struct grouping *grouping, const struct candidates *candidates)
{
    for (enum pass pass = 0; pass < PASS_COUNT; pass++)
        ARRAY_EACH (candidate, &candidates->list)
            if (candidate->symbol != NO_ID &&
                !(candidate->flags & (SYMBOL_STUB | SYMBOL_UNNAMED)) &&
                pass_of(candidate) == pass && !join(grouping, candidate))
                return false;
    return true;
}

/* Turns "helper" into "helper (a.c)", or into "helper (a.c 2)" for a second file of that name. */
static bool add_unit(struct grouping *grouping, const char *unit)
{
    enum { MAX_UNIT_LENGTH = 256, MAX_NUMBER = 100 };
    struct buffer *name = &grouping->scratch;
    buffer_printf(name, " (%.*s", MAX_UNIT_LENGTH, basename(unit));
    size_t plain = name->size;
    for (int number = 2;
         number < MAX_NUMBER && pool_find(&grouping->labels, name->data, name->size) != NO_ID;
         number++) {
        buffer_truncate(name, plain);
        buffer_printf(name, " %d", number);
    }
    if (name->failed || pool_intern(&grouping->labels, name->data, name->size) == NO_ID)
        return false;
    buffer_add(name, ")");
    return true;
}

/* What sets a function apart from its namesakes. NULL for the one that keeps the plain name. */
static const char *distinction(const struct grouping *grouping, const struct candidate *candidate,
                               uint32_t base)
{
    if (scope_of(candidate))
        return candidate->unit;
    const struct scoped_name *first = TABLE_FIND(&grouping->names, &((struct scoped_key){base, 0}));
    return first && first->symbol != candidate->symbol ? "another" : NULL;
}

static bool give_name(struct grouping *grouping, const struct candidate *candidate)
{
    uint32_t base = intern_base(grouping, candidate);
    if (base == NO_ID)
        return false;
    struct buffer *name = &grouping->scratch;
    buffer_truncate(name, 0);
    name_demangle(name, grouping->bases.entries.items[base].bytes);
    const char *unit = NULL;
    if (candidate->flags & SYMBOL_STUB)
        buffer_add(name, name->size ? "@plt" : "[plt]");
    else if (grouping->holders.items[base] > 1)
        unit = distinction(grouping, candidate, base);
    if (unit && !add_unit(grouping, unit))
        return false;

    struct symbol_table *table = grouping->table;
    struct symbol *symbol = &table->symbols.items[candidate->symbol];
    bool same = !strcmp(buffer_text(name), symbol_text(table, symbol->linker_name));
    symbol->name = same ? symbol->linker_name : texts_add(&table->texts, buffer_text(name));
    return !name->failed;
}

bool name_functions(struct symbol_table *table, const struct candidates *candidates)
{
    CLEANUP(grouping_free) struct grouping grouping = {.table = table};
    if (!group(&grouping, candidates))
        return false;
    struct symbol *symbols = table->symbols.items;
    ARRAY_EACH (candidate, &candidates->list)
        if (candidate->chosen && !(candidate->flags & SYMBOL_UNNAMED) &&
            symbols[candidate->symbol].function == candidate->symbol &&
            !give_name(&grouping, candidate))
            return false;
    if (!name_folded_functions(table, candidates))
        return false;
    ARRAY_EACH (symbol, &table->symbols) {
        symbol->function = symbols[symbol->function].function;
        symbol->name = symbols[symbol->function].name;
    }
    return true;
}
