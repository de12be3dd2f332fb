/* Says whose blocks the heap profiler will see in a program. */
#include "client/commands/doctor/doctor.h"
#include "lib/symbols/tables/symbol_table.h"

#define HEAP "Heap:     "

/* The agent reads the file's own symbols, and no debug file. */
static bool keeps_its_symbols(const struct symbol_table *table)
{
    return (table->facts.flags & (MODULE_HAS_SYMBOLS | MODULE_USES_DEBUG_FILE)) ==
           MODULE_HAS_SYMBOLS;
}

/* The plain name is always exported, since libc calls it. */
static bool has_own_malloc(const struct symbol_table *table)
{
    static const char *const names[] = {"malloc", "je_malloc", "_rjem_malloc", "tc_malloc",
                                        "mi_malloc"};
    size_t count = keeps_its_symbols(table) ? LENGTH_OF(names) : 1;
    ARRAY_EACH (symbol, &table->symbols)
        for (size_t i = 0; i < count; i++)
            if (!strcmp(symbol_text(table, symbol->linker_name), names[i]))
                return true;
    return false;
}

static const char *find_allocator_library(const struct buffer *paths)
{
    for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1) {
        const char *name = basename(paths->data + at);
        if (strstr(name, "malloc") && strstr(name, ".so"))
            return name;
    }
    return NULL;
}

void add_heap(struct page *page, const struct symbol_table *table, bool is_static,
              const struct buffer *libraries)
{
    const char *allocator =
        has_own_malloc(table) ? "its own allocator" : find_allocator_library(libraries);
    if (is_static)
        page_say(page, HEAP, "Only its resident size, since it is linked statically.");
    else if (table->facts.flags & MODULE_IS_GO)
        page_say(page, HEAP, "Only its resident size, and with --heap the blocks of its C code.");
    else
        page_say(page, HEAP, "On x86-64, from %s, after run --heap or gprofctl set --heap on.%s",
                 allocator ? allocator : "glibc's malloc",
                 allocator || keeps_its_symbols(table)
                     ? ""
                     : " An allocator that is built into it is not seen, since it is stripped.");
}
