/* Surveys a file as the agent would, to say which of its functions can be counted. */
#include <fcntl.h>
#include <sys/mman.h>

#include "client/commands/doctor/doctor.h"
#include "common/code/runtime_signs.h"
#include "common/code/unwound_functions.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/tables/symbol_table.h"

enum { MOST_NAMES = 6, LARGEST_IMAGE = 1 << 30 };

/* A file's segments, at their own addresses in a file in memory. */
struct layout {
    struct memory memory;
    uint8_t block[MEMORY_BLOCK];
    uint64_t bias; /* which keeps the first page from address 0 */
    uint64_t end;
    struct survey survey;
};

static void *allocate(size_t size)
{
    return calloc(1, size);
}

static void release(void *memory, size_t size)
{
    (void)size;
    free(memory);
}

static uint64_t read_layout(void *context, uint64_t address, size_t size)
{
    struct layout *layout = context;
    return address < layout->end ? memory_peek(&layout->memory, address, size) : 0;
}

static enum obstacle find_runtime(Elf *elf)
{
    enum obstacle obstacle = OBSTACLE_NONE;
    for (struct section section = {.elf = elf}; !obstacle && section_next(&section);) {
        size_t size;
        const char *bytes = (const char *)section_bytes(&section, &size);
        if (section.header.sh_type == SHT_NOTE)
            obstacle = signs_in_notes(bytes, size);
        else if (!strcmp(section.name, ".dynstr"))
            obstacle = signs_in_names(bytes, size, 0);
    }
    return obstacle;
}

static bool lay_out(struct layout *layout, Elf *elf)
{
    GElf_Phdr segment;
    for (size_t i = 0; elf_file_segment(elf, PT_LOAD, i, &segment); i++) {
        const uint8_t *bytes = elf_file_bytes_at(elf, segment.p_vaddr, segment.p_filesz);
        layout->bias = i || segment.p_vaddr ? layout->bias : MEMORY_BLOCK;
        if (segment.p_vaddr > LARGEST_IMAGE || !bytes)
            continue;
        uint64_t start = layout->bias + segment.p_vaddr;
        if (pwrite(layout->memory.source, bytes, segment.p_filesz, (off_t)start) < 0)
            return false;
        layout->end =
            start + segment.p_filesz > layout->end ? start + segment.p_filesz : layout->end;
    }
    return ftruncate(layout->memory.source, (off_t)layout->end + MEMORY_BLOCK) == 0;
}

static enum obstacle survey_file(struct layout *layout, Elf *elf, const struct module_facts *facts)
{
    struct survey *survey = &layout->survey;
    GElf_Phdr index;
    if (!lay_out(layout, elf) || facts->text_end <= facts->text_start ||
        layout->bias + facts->text_end > layout->end + MEMORY_BLOCK)
        return OBSTACLE_NO_MEMORY;
    uint32_t count =
        elf_file_segment(elf, PT_GNU_EH_FRAME, 0, &index)
            ? unwound_functions_count(&layout->memory, layout->bias + index.p_vaddr, layout->end)
            : 0;
    if (!count)
        return OBSTACLE_NO_UNWIND_TABLE;
    survey->address = layout->bias + facts->text_start;
    survey->code_size = (uint32_t)(facts->text_end - facts->text_start);
    AUTO_FREE uint8_t *code = calloc(1, survey->code_size);
    survey->functions = calloc(count, sizeof *survey->functions);
    if (!code || !survey->functions ||
        pread(layout->memory.source, code, survey->code_size, (off_t)survey->address) < 0)
        return OBSTACLE_NO_MEMORY;
    survey->code = code;
    unwound_functions_add(survey, &layout->memory, layout->bias + index.p_vaddr, count);
    bool done = survey_code(survey);
    survey->code = NULL;
    return done ? OBSTACLE_NONE : OBSTACLE_NO_MEMORY;
}

static enum obstacle obstacle_when_live(const struct surveyed_function *function)
{
    enum obstacle obstacle = survey_counting_obstacle(function);
    bool fits = !(function->facts & FUNCTION_NEEDS_NO_THREADS) || function->tap_count;
    return obstacle || fits ? obstacle : OBSTACLE_ONLY_AT_START;
}

static void add_names(struct buffer *names, const struct survey *survey,
                      const struct symbol_table *table, enum obstacle obstacle, size_t total)
{
    size_t named = 0;
    for (uint32_t i = 0; i < survey->function_count && named < MOST_NAMES; i++) {
        if (obstacle_when_live(&survey->functions[i]) != obstacle)
            continue;
        const struct symbol *symbol =
            symbol_table_find(table, table->facts.text_start + survey->functions[i].start);
        if (symbol && !(symbol->flags & SYMBOL_UNNAMED))
            buffer_printf(names, "%s%s", named++ ? ", " : ": ", symbol_text(table, symbol->name));
    }
    if (named && named < total)
        buffer_printf(names, " and %zu more", total - named);
}

static void describe(struct page *page, const struct survey *survey,
                     const struct symbol_table *table)
{
    size_t counts[OBSTACLE_COUNT] = {0};
    for (uint32_t i = 0; i < survey->function_count; i++)
        counts[obstacle_when_live(&survey->functions[i])]++;
    page_say(page, "Calls:    ",
             "Exact, as it is built, for %zu of %zu functions after gprofctl count on, and for %zu "
             "with run --count. A call that was inlined is not one.",
             counts[OBSTACLE_NONE], survey->function_count - counts[OBSTACLE_NOT_A_FUNCTION],
             counts[OBSTACLE_NONE] + counts[OBSTACLE_ONLY_AT_START]);
    for (enum obstacle obstacle = OBSTACLE_NOT_A_FUNCTION + 1; obstacle < OBSTACLE_COUNT;
         obstacle++) {
        AUTO_BUFFER struct buffer names = {0};
        if (!counts[obstacle])
            continue;
        add_names(&names, survey, table, obstacle, counts[obstacle]);
        page_say(page, "Skipped:  ", "%zu, since for each %s%s.", counts[obstacle],
                 obstacle_text(obstacle), buffer_text(&names));
    }
}

void add_coverage(struct page *page, const char *path, const struct symbol_table *table)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC), memory = memfd_create("", MFD_CLOEXEC);
    AUTO_ELF Elf *elf = file < 0 ? NULL : elf_file_open(file);
    struct layout layout = {
        .memory = {.copy = layout.block, .source = memory},
        .survey = {.read = read_layout,
                   .context = &layout,
                   .allocate = allocate,
                   .release = release},
    };
    enum obstacle obstacle = OBSTACLE_OTHER_CPU;
#ifdef __x86_64__
    if (elf && elf_file_machine(elf) == EM_X86_64)
        obstacle = OBSTACLE_NONE;
#endif
    obstacle = obstacle ? obstacle : find_runtime(elf);
    obstacle = obstacle ? obstacle : survey_file(&layout, elf, &table->facts);
    if (obstacle)
        page_say(page, "Calls:    ",
                 "Not counted, since for each function %s. A build with -pg always counts.",
                 obstacle_text(obstacle));
    else
        describe(page, &layout.survey, table);
    survey_release(&layout.survey);
    free(layout.survey.functions);
}
