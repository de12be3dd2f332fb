/* Writes the records of a gmon.out, splitting counts that are too large for one record. */
#include "common/gmon_writer.h"

/* The text is cut into aligned pages, and only those with samples are written. gprof sums records
 * with the same range and refuses other overlaps, so pages depend on the binary alone: files from
 * several runs can then be summed. Small pages keep the repeats of a hot one cheap, but gprof's
 * time grows with the square of their number. */
enum { SMALLEST_PAGE = 256, MOST_PAGES = 8192 };

static void flush(struct gmon_writer *writer)
{
    if (!writer->failed && writer->used)
        writer->failed = !writer->output(writer->context, writer->pending, writer->used);
    writer->used = 0;
}

static void put_byte(struct gmon_writer *writer, uint8_t byte)
{
    if (writer->used == sizeof writer->pending)
        flush(writer);
    writer->pending[writer->used++] = byte;
}

static void put_number(struct gmon_writer *writer, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++) {
        unsigned place = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? i : size - 1 - i;
        put_byte(writer, (uint8_t)(value >> 8 * place));
    }
}

/* Pads with NULs. */
static void put_text(struct gmon_writer *writer, const char *text, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        put_byte(writer, *text ? (uint8_t)*text++ : 0);
}

void gmon_write_begin(struct gmon_writer *writer, gmon_output *output, void *context)
{
    writer->output = output;
    writer->context = context;
    writer->failed = false;
    writer->used = 0;
    put_text(writer, "gmon", 4);
    put_number(writer, GMON_VERSION, 4);
    put_text(writer, "", 12);
}

static void put_range(struct gmon_writer *writer, const struct gmon_range *range)
{
    put_byte(writer, GMON_HISTOGRAM);
    put_number(writer, range->low, 8);
    put_number(writer, range->high, 8);
    put_number(writer, range->bins, 4);
    put_number(writer, range->rate_hz, 4);
    put_text(writer, "seconds", 15);
    put_byte(writer, 's');
}

/* Repeats the record until every bin is paid out. Bin 0 starts at `origin`. */
static void put_bins(struct gmon_writer *writer, const struct gmon_range *range, uint64_t origin,
                     uint64_t width, const struct gmon_sample *samples, size_t count)
{
    bool more = true;
    for (uint64_t paid = 0; more && !writer->failed; paid += UINT16_MAX) {
        more = false;
        put_range(writer, range);
        size_t next = 0;
        for (uint64_t bin = 0; bin < range->bins; bin++) {
            uint64_t sum = 0;
            while (next < count && samples[next].address - origin < (bin + 1) * width)
                sum += samples[next++].count;
            uint64_t owed = sum > paid ? sum - paid : 0;
            more |= owed > UINT16_MAX;
            put_number(writer, owed > UINT16_MAX ? UINT16_MAX : owed, 2);
        }
    }
}

void gmon_write_range(struct gmon_writer *writer, const struct gmon_range *range,
                      const struct gmon_sample *samples, size_t count)
{
    put_bins(writer, range, 0, 1, samples, count);
}

void gmon_write_histogram(struct gmon_writer *writer, uint64_t text_start, uint64_t text_end,
                          uint32_t rate_hz, const struct gmon_sample *samples, size_t count)
{
    uint64_t page = SMALLEST_PAGE;
    while (text_end > text_start && (text_end - text_start) / page > MOST_PAGES)
        page *= 2;

    size_t first = 0;
    while (first < count && samples[first].address < text_start)
        first++;
    while (count > first && samples[count - 1].address >= text_end)
        count--;

    do {
        uint64_t low = (first < count ? samples[first].address : text_start) & ~(page - 1);
        size_t end = first;
        while (end < count && samples[end].address - low < page)
            end++;
        struct gmon_range range = {low, low + page, (uint32_t)(page / GMON_UNIT), rate_hz};
        put_bins(writer, &range, low, GMON_UNIT, end > first ? samples + first : NULL, end - first);
        first = end;
    } while (first < count);
}

void gmon_write_arc(struct gmon_writer *writer, uint64_t caller, uint64_t callee, uint64_t count)
{
    do {
        uint64_t part = count > UINT32_MAX ? UINT32_MAX : count;
        put_byte(writer, GMON_ARC);
        put_number(writer, caller, 8);
        put_number(writer, callee, 8);
        put_number(writer, part, 4);
        count -= part;
    } while (count && !writer->failed);
}

void gmon_write_block(struct gmon_writer *writer, uint64_t address, uint64_t count)
{
    put_byte(writer, GMON_BLOCKS);
    put_number(writer, 1, 4);
    put_number(writer, address, 8);
    put_number(writer, count, 8);
}

bool gmon_write_end(struct gmon_writer *writer)
{
    flush(writer);
    return !writer->failed;
}
