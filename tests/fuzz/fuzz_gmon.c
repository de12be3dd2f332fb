/* Fuzzes the gmon.out reader, and the report that is made of whatever it accepts.
 * Options: -max_len=2048 */
#include <stdlib.h>

#include "lib/report/gmon/from_gmon.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { FUNCTIONS = 12, TEXT_START = 0x10, FUNCTION_SIZE = 19 };

/* Functions at odd and even addresses, within reach of one byte, so that mutations find them. */
static void invent_symbols(struct symbol_table *table)
{
    buffer_append(&table->texts, "", 1);
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        uint32_t name = (uint32_t)table->texts.size;
        buffer_printf(&table->texts, "f%u%c", i, '\0');
        struct symbol symbol = {.address = TEXT_START + i * FUNCTION_SIZE,
                                .size = FUNCTION_SIZE,
                                .linker_name = name,
                                .name = name,
                                .function = i,
                                .flags = i % 3 ? 0 : SYMBOL_LOCAL};
        if (!ARRAY_PUSH(&table->symbols, symbol))
            abort();
    }
    table->facts.text_start = TEXT_START;
    table->facts.text_end = TEXT_START + FUNCTIONS * FUNCTION_SIZE;
}

static void print_report(const struct gmon *gmon, size_t choices, struct buffer *text)
{
    struct symspec symspec = {"f4", choices % (PART_TIME + 1), choices & 8};
    struct report_options options = REPORT_DEFAULTS;
    options.prints[PART_FLAT] = options.prints[PART_GRAPH] = options.prints[PART_COUNTS] = true;
    options.brief = true;
    options.unused = choices & 1;
    options.no_static = choices & 2;
    options.by_line = choices & 4;
    options.symspecs.items = &symspec;
    options.symspecs.count = 1;

    struct error error;
    AUTO_EXECUTABLE struct executable executable = EXECUTABLE_NONE;
    AUTO_REPORT struct report report = {.options = &options};
    invent_symbols(&executable.table);
    if (!report_from_gmon(&report, &executable, gmon, &error) ||
        !report_print(&report, text, &error))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    AUTO_GMON struct gmon gmon = {0}, again = {0};
    if (!gmon_parse(&gmon, data, size, "fuzz.out", &error)) {
        if (!strstr(error.message, "fuzz.out"))
            abort();
        return 0;
    }

    AUTO_BUFFER struct buffer text = {0}, sum = {0};
    print_report(&gmon, size, &text);
    if (strstr(text.data, "nan") || strstr(text.data, "inf"))
        abort();

    if (!gmon.histograms.count && !gmon.arcs.count && !gmon.blocks.count)
        return 0;
    if (!gmon_encode(&gmon, &sum, &error) || !gmon_parse(&again, sum.data, sum.size, "", &error) ||
        again.bins.count != gmon.bins.count || again.arcs.count != gmon.arcs.count ||
        again.blocks.count != gmon.blocks.count)
        abort();
    return 0;
}
