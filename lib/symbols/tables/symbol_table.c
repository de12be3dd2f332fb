/* Searches a symbol table, and moves one between processes. */
#include "lib/symbols/tables/symbol_table.h"

#include "lib/symbols/tables/packing.h"
#include "lib/symbols/tables/sorted.h"

void symbol_table_free(struct symbol_table *table)
{
    ARRAY_FREE(&table->symbols);
    buffer_free(&table->texts);
    table->facts = (struct module_facts){0};
}

size_t symbol_table_rank(const struct symbol_table *table, uint64_t address)
{
    return COUNT_UP_TO(&table->symbols, address);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbols = table->symbols.items;
    size_t rank = symbol_table_rank(table, address);
    if (rank && address - symbols[rank - 1].address < symbols[rank - 1].size)
        return &symbols[rank - 1];
    if (rank < table->symbols.count && symbols[rank].address - address <= symbols[rank].lead)
        return &symbols[rank];
    return NULL;
}

const char *cure_for_missing_names(bool has_stale_debug_file, bool has_build_id)
{
    if (has_stale_debug_file)
        return "Its debug file is of another build: put the matching one in its place.";
    if (has_build_id)
        return "Install its debug package (-dbgsym or -debuginfo), or use gprofctl symbols with "
               "--fetch or --add FILE.";
    return "Do not strip it, or keep its symbols in a file that its .gnu_debuglink names.";
}

const char *symbol_table_cure(const struct symbol_table *table)
{
    return cure_for_missing_names(table->facts.flags & MODULE_HAS_STALE_DEBUG_FILE,
                                  *symbol_text(table, table->facts.build_id));
}

void symbol_table_encode(const struct symbol_table *table, struct buffer *out)
{
    buffer_append(out, &table->facts, sizeof table->facts);
    PACK_ARRAY(out, &table->symbols);
    pack(out, table->texts.data, table->texts.size);
}

static bool is_valid(const struct symbol_table *table)
{
    const struct module_facts *facts = &table->facts;
    size_t texts = table->texts.size;
    uint64_t free_from = 0;
    ARRAY_EACH (symbol, &table->symbols) {
        if (symbol->address < free_from || symbol->size > UINT64_MAX - symbol->address ||
            symbol->linker_name >= texts || symbol->name >= texts ||
            symbol->function >= table->symbols.count)
            return false;
        free_from = symbol->address + symbol->size;
    }
    return facts->build_id < texts && facts->shared_debug_id < texts &&
           facts->shared_debug_path < texts;
}

bool symbol_table_decode(struct symbol_table *table, const struct buffer *bytes,
                         struct error *error)
{
    struct reader reader = reader_of(bytes->data, bytes->size);
    reader_copy(&reader, &table->facts, sizeof table->facts);
    bool whole = UNPACK_ARRAY(&reader, &table->symbols) && unpack_texts(&reader, &table->texts);
    if (!whole && !reader.failed)
        return error_no_memory(error);
    if (!whole || reader.left || !is_valid(table))
        return error_set(error, ERROR_BAD_FILE, "the table of its symbols came back damaged");
    return true;
}
