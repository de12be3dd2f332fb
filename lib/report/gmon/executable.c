/* Loads the symbols for a gmon.out, and tells whether the two belong together. */
#include "lib/report/gmon/executable.h"

#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/elf/read_symbols.h"
#include "lib/symbols/names/names.h"

/* glibc rounds the addresses of callers and bins, so they may fall just outside the code. */
enum { SLACK = 32, LARGEST_LIST = 1 << 30 };

bool executable_open(struct executable *executable, const char *path, struct error *error)
{
    executable->path = path;
    struct error cause;
    if (!module_files_open(&executable->files, path, &cause) ||
        !symbol_table_read(&executable->table, &executable->files, &cause))
        return error_set(error, cause.code, "cannot read the executable %s: %s", path,
                         cause.message);

    if (!(executable->table.facts.flags & MODULE_HAS_SYMBOLS))
        return error_set(error, ERROR_BAD_FILE,
                         "%s has no symbols. Name a copy that is not stripped, or install its "
                         "debug file",
                         path);
    return true;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address)
                                    : COMPARE(a->linker_name, b->linker_name);
}

/* Lines of any other form than "ADDRESS T NAME" are not code. */
static bool add_listed_symbol(struct symbol_table *table, char *line)
{
    char *end;
    struct symbol symbol = {.address = strtoull(line, &end, 16)};
    if (end == line || end[0] != ' ' || !end[1] || !strchr("TtWw", end[1]) || end[2] != ' ')
        return true;
    char *name = end + 3;
    name[strcspn(name, " \t\r")] = '\0';
    symbol.flags = end[1] == 't' ? SYMBOL_LOCAL : 0;
    symbol.linker_name = (uint32_t)table->texts.size;
    buffer_append(&table->texts, name, strlen(name) + 1);
    symbol.name = (uint32_t)table->texts.size;
    name_demangle(&table->texts, name);
    buffer_append(&table->texts, "", 1);
    return !table->texts.failed && table->texts.size < UINT32_MAX &&
           ARRAY_PUSH(&table->symbols, symbol);
}

bool executable_open_list(struct executable *executable, const char *path, struct error *error)
{
    struct symbol_table *table = &executable->table;
    AUTO_BUFFER struct buffer text = {0};
    executable->path = path;
    if (!file_read(&text, path, LARGEST_LIST, error))
        return false;
    buffer_append(&table->texts, "", 1);
    for (char *rest = text.data; rest;)
        if (!add_listed_symbol(table, strsep(&rest, "\n")))
            return error_no_memory(error);
    if (!table->symbols.count)
        return error_set(error, ERROR_BAD_FILE,
                         "%s lists no functions. Its lines should be like nm's: 00401000 T main",
                         path);

    ARRAY_SORT(&table->symbols, compare_symbols);
    ARRAY_EACH (symbol, &table->symbols)
        symbol->function = (uint32_t)(symbol - table->symbols.items);
    table->facts.text_start = table->symbols.items[0].address;
    table->facts.text_end = table->symbols.items[table->symbols.count - 1].address + 1;
    return true;
}

void executable_close(struct executable *executable)
{
    module_files_close(&executable->files);
    symbol_table_free(&executable->table);
}

static bool is_near_text(const struct module_facts *facts, uint64_t address)
{
    return address + SLACK >= facts->text_start && address < facts->text_end + SLACK;
}

/* Callees are not looked at: glibc also records calls into libraries. */
static bool find_stray_address(const struct module_facts *facts, const struct gmon *gmon,
                               uint64_t *address)
{
    ARRAY_EACH (bin, &gmon->bins) {
        const struct gmon_range *range = &gmon->histograms.items[bin->key.histogram].key;
        *address = gmon_bin_start(range, bin->key.number) * GMON_UNIT;
        if (!is_near_text(facts, *address))
            return true;
    }
    ARRAY_EACH (arc, &gmon->arcs) {
        *address = arc->key.caller;
        if (!is_near_text(facts, *address))
            return true;
    }
    return false;
}

/* True where the code cannot be read, as in a file with only debug information. */
static bool may_follow_call(Elf *elf, uint64_t address)
{
    const uint8_t *code = elf_file_bytes_at(elf, address - 6, 6);
    if (!code)
        return true;
    if (elf_file_machine(elf) == EM_AARCH64)
        return (code[5] & 0xfc) == 0x94 || (code[5] == 0xd6 && code[4] == 0x3f);
    if (elf_file_machine(elf) != EM_X86_64)
        return true;
    return code[1] == 0xe8 || (code[0] == 0xff && code[1] == 0x15) ||
           (code[4] == 0xff && (code[5] & 0xf8) == 0xd0);
}

/* A callee is recorded as its own start, or as the end of its call to the hook. */
static void judge_callees(const struct executable *executable, const struct gmon *gmon,
                          size_t *judged, size_t *wrong)
{
    AUTO_ELF Elf *elf = elf_file_open(executable->files.fds[MODULE_CODE]);
    ARRAY_EACH (arc, &gmon->arcs) {
        uint64_t address = arc->key.callee;
        if (!elf || !is_near_text(&executable->table.facts, address))
            continue;
        const struct symbol *symbol = symbol_table_find(&executable->table, address);
        ++*judged;
        *wrong += !(symbol && symbol->address == address) && !may_follow_call(elf, address) &&
                  !may_follow_call(elf, address + 1);
    }
}

/* glibc writes one histogram, with wide bins, that ends where the code does. */
static const struct gmon_range *glibc_range(const struct gmon *gmon)
{
    const struct gmon_range *range = gmon->histograms.count ? &gmon->histograms.items->key : NULL;
    return range && gmon->histograms.count == 1 && gmon_bin_width(range) > 1 ? range : NULL;
}

static bool misfit(const struct executable *executable, const char *gmon_name, const char *evidence,
                   uint64_t address, struct error *error)
{
    const struct module_facts *facts = &executable->table.facts;
    return error_set(error, ERROR_BAD_FILE,
                     "%s does not fit %s: %s 0x%" PRIx64 ", and the program's code is at 0x%" PRIx64
                     " to 0x%" PRIx64 ". Name the very build that wrote it, or run this one again",
                     gmon_name, executable->path, evidence, address, facts->text_start,
                     facts->text_end);
}

bool executable_check(const struct executable *executable, const struct gmon *gmon,
                      const char *gmon_name, struct report *report, struct error *error)
{
    const struct module_facts *facts = &executable->table.facts;
    uint64_t stray;
    if (executable->files.fds[MODULE_CODE] < 0)
        return true;
    if (find_stray_address(facts, gmon, &stray))
        return misfit(executable, gmon_name, "it has the address", stray, error);

    size_t judged = 0, wrong = 0;
    judge_callees(executable, gmon, &judged, &wrong);
    const struct gmon_range *range = glibc_range(gmon);
    bool same_end = range && range->high + 4 > facts->text_end && range->high < facts->text_end + 4;
    if (range && !same_end && !judged)
        return misfit(executable, gmon_name, "its histogram ends at", range->high, error);
    if (wrong * 4 > judged && !same_end)
        return error_set(
            error, ERROR_BAD_FILE,
            "%s does not fit %s: %zu of its %zu calls lead to where no function starts. "
            "Name the very build that wrote it, or run this one again",
            gmon_name, executable->path, wrong, judged);
    if (wrong)
        report_note(
            report,
            "%zu of the %zu calls in %s lead to where no function starts. If %s was rebuilt "
            "since, this report is wrong.",
            wrong, judged, gmon_name, executable->path);
    return true;
}
