/* Says what a profile of a program will hold, and how to get more. */
#include "lib/symbols/program.h"

#include <sys/stat.h>

#include "client/commands/doctor/doctor.h"
#include "lib/analysis/select/runtimes.h"
#include "lib/symbols/elf/read_symbols.h"
#include "lib/symbols/tables/symbol_table.h"

static bool read_table(struct symbol_table *table, const char *path, struct error *error)
{
    AUTO_MODULE_FILES struct module_files files = MODULE_FILES_NONE;
    return module_files_open(&files, path, error) && symbol_table_read(table, &files, error);
}

static size_t count_symbols(const struct symbol_table *table, uint32_t flag)
{
    size_t count = 0;
    ARRAY_EACH (symbol, &table->symbols)
        count += !(symbol->flags & (SYMBOL_STUB | SYMBOL_CLONE)) && (!flag || symbol->flags & flag);
    return count;
}

static void add_start(struct page *page, const struct program *program)
{
    AUTO_BUFFER struct buffer obstacle = {0};
    struct stat status;
    if (program_obstacle(program, &obstacle))
        page_say(page, "Profile:  ", "None. %s", buffer_text(&obstacle));
    else if (!program->elf)
        page_say(page, "Profile:  ", "Unknown: it %s.",
                 access(program->path, R_OK) ? "cannot be read" : "is neither ELF nor a script");
    else if (program->has_agent)
        page_say(page, "Profile:  ", "Yes. It is linked with the agent, so just start it.");
    else
        page_say(page, "Profile:  ", "Yes. Start it with gprofctl run.");
    if (!obstacle.size && stat(program->path, &status) == 0 &&
        (status.st_mode & (S_ISUID | S_ISGID)))
        page_say(page, "Warning:  ",
                 "It is %s. When that raises the privileges of whoever starts "
                 "it, the agent stays out of it.",
                 status.st_mode & S_ISUID ? "setuid" : "setgid");
    if (access(program->path, X_OK) != 0)
        page_say(page, "Warning:  ", "You may not execute this file.");
}

static void add_stacks(struct page *page, const struct symbol_table *table)
{
    if (table->facts.flags & MODULE_IS_GO)
        page_say(page, "Time:     ", "With stacks that end where each goroutine started.");
    else if (table->facts.flags & MODULE_HAS_UNWIND_TABLE)
        page_say(page, "Time:     ", "With full stacks, from its unwind tables.");
    else
        page_say(page, "Time:     ",
                 "Its stacks may be cut short, since it has no unwind tables. Build it with "
                 "-fasynchronous-unwind-tables or -fno-omit-frame-pointer.");
}

static void add_calls(struct page *page, const char *path, const struct symbol_table *table)
{
    if (table->facts.flags & MODULE_IS_GO)
        page_say(page, "Calls:    ", "Not counted in Go code.");
    else if (table->facts.flags & MODULE_CALLS_HOOK)
        page_say(page, "Calls:    ",
                 "Exact, for the %zu functions built with -pg. A call that was inlined is not one.",
                 count_symbols(table, SYMBOL_HOOKED));
    else if (table->facts.flags & MODULE_IS_PATCHABLE)
        page_say(page, "Calls:    ",
                 "Exact, for %zu patchable functions, after run --count or gprofctl count on.",
                 count_symbols(table, SYMBOL_PATCHABLE));
    else
        add_coverage(page, path, table);
}

static void add_latency(struct page *page, const struct symbol_table *table)
{
    if (table->facts.flags & MODULE_IS_GO)
        page_say(page, "Latency:  ", "Calls are not timed in Go code.");
    else
        page_say(page, "Latency:  ",
                 "On x86-64, of named functions, after run --time GLOB or gprofctl time on.");
}

void examine_switches(struct page *page, const char *path, const struct buffer *libraries)
{
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    struct program program;
    struct error problem;
    if (!read_table(&table, path, &problem) || !program_inspect(&program, path, &problem))
        return;
    add_calls(page, path, &table);
    add_latency(page, &table);
    add_heap(page, &table, program.is_static, libraries);
}

static void add_names(struct page *page, const struct symbol_table *table)
{
    uint32_t flags = table->facts.flags;
    size_t all = count_symbols(table, 0), named = all - count_symbols(table, SYMBOL_UNNAMED);
    if (flags & MODULE_HAS_SYMBOLS)
        page_say(page, "Names:    ", "For %zu of %zu functions, from %s.", named, all,
                 flags & MODULE_USES_DEBUG_FILE ? "a debug file's symbols" : "its symbols");
    else
        page_say(page, "Names:    ",
                 "For only %zu of %zu functions, since it is stripped of its symbols. %s", named,
                 all, symbol_table_cure(table));
}

static void add_lines(struct page *page, const struct symbol_table *table)
{
    uint32_t flags = table->facts.flags;
    if (flags & MODULE_IS_GO)
        page_say(
            page, "Lines:    ",
            flags & MODULE_HAS_DWARF
                ? "With their time."
                : "None, so no annotate and no --inline. Build it without -s and -w in -ldflags.");
    else if (!(flags & MODULE_HAS_DWARF))
        page_say(page, "Lines:    ",
                 "None, so no annotate and no --inline. Build it with -g, or install its debug "
                 "package.");
    else if (flags & MODULE_DWARF_IS_UNREADABLE)
        page_say(page, "Lines:    ", "None: " UNREADABLE_DWARF ".");
    else if (flags & MODULE_COUNTS_BLOCKS)
        page_say(page, "Lines:    ", "With their time, and the times that each ran.");
    else
        page_say(page, "Lines:    ",
                 "With their time. To count how often each runs, build it with "
                 "-fsanitize-coverage=trace-pc and link it with -lgprof-agent.");
}

static void add_library(struct grid *grid, const char *path)
{
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    struct error error;
    bool found = strchr(path, '/');
    if (found && read_table(&table, path, &error)) {
        uint32_t flags = table.facts.flags;
        grid_add(grid, flags & MODULE_HAS_SYMBOLS ? "all" : "exported");
        grid_add(grid, flags & MODULE_DWARF_IS_UNREADABLE ? "zstd"
                       : flags & MODULE_HAS_DWARF         ? "yes"
                                                          : "no");
        grid_add(grid, flags & MODULE_CALLS_HOOK ? "yes"
                       : flags & MODULE_IS_GO    ? "no"
                                                 : "on request");
    } else {
        grid_add(grid, found ? "unreadable" : "not found");
        grid_skip(grid, 2);
    }
    grid_add(grid, "%s", path);
}

static void add_libraries(struct page *page, const struct buffer *paths)
{
    static const struct grid_column columns[] = {
        {NULL, "names", GRID_TEXT, 0},
        {NULL, "lines", GRID_TEXT, 0},
        {NULL, "calls", GRID_TEXT, 0},
        {NULL, "library", GRID_ELASTIC, 0},
    };
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1)
        if (!strstr(paths->data + at, "/libgprof-agent.so"))
            add_library(&grid, paths->data + at);
    if (!grid.cells.count)
        return;
    buffer_add(&page->text, "\n");
    page_add_grid(page, &grid, 0, "libraries");
}

bool examine_program(struct page *page, const char *command, struct error *error)
{
    struct program program;
    if (!program_inspect(&program, command, error))
        return false;
    page_say(page, "Program:  ", "%s%s", program.path,
             program.script ? ", which runs the script. A profile shows this interpreter's own "
                              "functions, and the programs that it starts."
                            : "");
    add_start(page, &program);
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    struct error problem;
    if (!program.elf)
        return true;
    if (!read_table(&table, program.path, &problem)) {
        page_say(page, "Names:    ", "None: %s.", problem.message);
        return true;
    }
    AUTO_BUFFER struct buffer libraries = {0};
    if (!program.is_static && !program.cpu && !program.musl)
        list_libraries(&libraries, program.path);
    add_stacks(page, &table);
    add_calls(page, program.path, &table);
    add_latency(page, &table);
    add_heap(page, &table, program.is_static, &libraries);
    add_names(page, &table);
    const char *map_cure = runtime_map_cure_for_file(program.path);
    if (map_cure)
        page_say(page, "JIT:      ", "%s", map_cure);
    add_lines(page, &table);
    add_libraries(page, &libraries);
    return true;
}
