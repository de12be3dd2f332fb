/* Loads any bytes as a module, as the helper does, and names addresses all over it.
 * Options: -max_len=65536 -malloc_limit_mb=8192 */
#include <assert.h>
#include <sys/mman.h>

#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/symbols/elf/read_symbols.h"
#include "lib/symbols/names/names.h"
#include "lib/symbols/read_lines.h"
#include "lib/symbols/tables/line_table.h"
#include "lib/symbols/tables/symbol_table.h"

enum { MAX_ADDRESSES = 200 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What the helper makes from any file, the daemon must accept. */
static void check_lines(const struct module_files *files, const struct symbol_table *table)
{
    AUTO_LINE_REQUEST struct line_request request = {.blocks = true};
    for (size_t i = 0; i < table->symbols.count && i < MAX_ADDRESSES; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        uint64_t middle = symbol->address + symbol->size / 2;
        assert(symbol_table_find(table, middle) == symbol);
        if (!ARRAY_PUSH(&request.addresses, middle))
            return;
    }
    struct error error;
    AUTO_LINE_TABLE struct line_table lines = {0}, decoded = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    if (!line_table_read(&lines, files, &request, &error))
        return;
    line_table_encode(&lines, &bytes);
    bool accepted = line_table_decode(&decoded, &bytes, &request, &error);
    assert(accepted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* libdw would open the path in such a section, which only the helper's confinement stops. */
    if (memmem(data, size, "debugaltlink", strlen("debugaltlink")))
        return 0;
    AUTO_MODULE_FILES struct module_files files = MODULE_FILES_NONE;
    files.fds[MODULE_CODE] = memfd_create("module", MFD_CLOEXEC);
    bool written = file_write_all(files.fds[MODULE_CODE], data, size);
    assert(written);

    struct error error;
    AUTO_SYMBOL_TABLE struct symbol_table table = {0}, decoded = {0};
    AUTO_BUFFER struct buffer bytes = {0}, names = {0};
    if (!symbol_table_read(&table, &files, &error))
        return 0;
    symbol_table_encode(&table, &bytes);
    bool accepted = symbol_table_decode(&decoded, &bytes, &error);
    assert(accepted);
    ARRAY_EACH (symbol, &decoded.symbols)
        name_shorten(&names, symbol_text(&decoded, symbol->name));
    check_lines(&files, &decoded);
    return 0;
}
