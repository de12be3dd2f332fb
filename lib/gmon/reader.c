/* Reads and sums gmon.out files, which may be damaged or hostile. */
#include "lib/gmon/reader.h"

#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/base/reader.h"

enum { HEADER_SPARE = 12, UNIT_NAME_SIZE = 16 };

static const size_t largest_file = (size_t)1 << 31;

/* No user-space address is higher, and below it a double's rounding cannot overflow a sum. */
static const uint64_t highest_address = UINT64_C(1) << 57;

struct parser {
    struct gmon *gmon;
    struct reader in;
    const char *name;
    struct error *error;
};

static uint32_t read_u32(struct reader *in)
{
    uint32_t value;
    reader_copy(in, &value, sizeof value);
    return value;
}

static uint64_t read_u64(struct reader *in)
{
    uint64_t value;
    reader_copy(in, &value, sizeof value);
    return value;
}

static bool add_bin(struct gmon *gmon, struct gmon_bin_key key, uint64_t count)
{
    struct gmon_bin *bin = TABLE_INTERN(&gmon->bins, &key);
    if (bin)
        bin->count += count;
    return bin;
}

static bool add_arc(struct gmon *gmon, struct gmon_arc_key key, uint64_t count)
{
    struct gmon_arc *arc = TABLE_INTERN(&gmon->arcs, &key);
    if (arc)
        arc->count += count;
    return arc;
}

static bool add_block(struct gmon *gmon, uint64_t address, uint64_t count)
{
    struct gmon_block *block = TABLE_INTERN(&gmon->blocks, &address);
    if (block)
        block->count += count;
    return block;
}

static uint32_t add_histogram(struct gmon *gmon, const struct gmon_range *range)
{
    const struct gmon_histogram *histogram = TABLE_INTERN(&gmon->histograms, range);
    return TABLE_ID(&gmon->histograms, histogram);
}

static bool cut_short(const struct parser *parser, const char *part)
{
    return error_set(parser->error, ERROR_BAD_FILE,
                     "%s is truncated or damaged: it ends in the middle of %s. Run the program "
                     "again, and check that the disk has room",
                     parser->name, part);
}

static bool parse_histogram(struct parser *parser)
{
    struct gmon_range range;
    range.low = read_u64(&parser->in);
    range.high = read_u64(&parser->in);
    range.bins = read_u32(&parser->in);
    range.rate_hz = read_u32(&parser->in);
    const char *unit = reader_take(&parser->in, UNIT_NAME_SIZE);
    if (!unit)
        return cut_short(parser, "a histogram");
    if (range.high < range.low || range.high > highest_address || !range.rate_hz ||
        (range.bins && range.high - range.low < GMON_UNIT))
        return error_set(parser->error, ERROR_BAD_FILE,
                         "%s is damaged, or is from a 32-bit program: it has a histogram of "
                         "0x%" PRIx64 " to 0x%" PRIx64 " at %" PRIu32 " Hz",
                         parser->name, range.low, range.high, range.rate_hz);

    const uint8_t *bins = reader_take(&parser->in, range.bins * sizeof(uint16_t));
    if (parser->in.failed)
        return cut_short(parser, "a histogram");
    if (strncmp(unit, "seconds", UNIT_NAME_SIZE) != 0)
        return error_set(parser->error, ERROR_BAD_FILE,
                         "%s measures \"%.15s\", and only seconds are supported", parser->name,
                         unit);

    struct gmon_bin_key key = {add_histogram(parser->gmon, &range), 0};
    if (key.histogram == NO_ID)
        return error_no_memory(parser->error);
    for (; key.number < range.bins; key.number++) {
        uint16_t count;
        memcpy(&count, bins + key.number * sizeof count, sizeof count);
        if (count && !add_bin(parser->gmon, key, count))
            return error_no_memory(parser->error);
    }
    return true;
}

static bool parse_arc(struct parser *parser)
{
    struct gmon_arc_key key;
    key.caller = read_u64(&parser->in);
    key.callee = read_u64(&parser->in);
    uint32_t count = read_u32(&parser->in);
    if (parser->in.failed)
        return cut_short(parser, "a call count");
    return add_arc(parser->gmon, key, count) || error_no_memory(parser->error);
}

static bool parse_blocks(struct parser *parser)
{
    for (uint32_t left = read_u32(&parser->in); left && !parser->in.failed; left--) {
        uint64_t address = read_u64(&parser->in);
        if (!add_block(parser->gmon, address, read_u64(&parser->in)))
            return error_no_memory(parser->error);
    }
    return !parser->in.failed || cut_short(parser, "its block counts");
}

static bool parse_header(struct parser *parser)
{
    if (!parser->in.left)
        return error_set(parser->error, ERROR_BAD_FILE,
                         "%s is empty. A program writes it when it calls exit or returns from main",
                         parser->name);
    const char *magic = reader_take(&parser->in, 4);
    if (!magic || memcmp(magic, "gmon", 4) != 0)
        return error_set(parser->error, ERROR_BAD_FILE,
                         "%s is not a gmon.out. Name the executable first, then the files that a "
                         "-pg build of it wrote",
                         parser->name);
    uint32_t version = read_u32(&parser->in);
    if (!reader_take(&parser->in, HEADER_SPARE))
        return cut_short(parser, "its header");
    if (version == __builtin_bswap32(GMON_VERSION))
        return error_set(parser->error, ERROR_BAD_FILE,
                         "%s is from a machine of the other byte order. Read it there",
                         parser->name);
    if (version != GMON_VERSION)
        return error_set(parser->error, ERROR_BAD_FILE,
                         "%s is a gmon.out of version %" PRIu32 ", and only version 1 is supported",
                         parser->name, version);
    if (!parser->in.left)
        return error_set(parser->error, ERROR_BAD_FILE, "%s is truncated: it has only a header",
                         parser->name);
    return true;
}

bool gmon_parse(struct gmon *gmon, const void *bytes, size_t size, const char *name,
                struct error *error)
{
    static bool (*const parsers[])(struct parser *) = {
        [GMON_HISTOGRAM] = parse_histogram, [GMON_ARC] = parse_arc, [GMON_BLOCKS] = parse_blocks};
    struct parser parser = {gmon, reader_of(bytes, size), name, error};
    if (!parse_header(&parser))
        return false;
    while (parser.in.left) {
        uint8_t tag;
        reader_copy(&parser.in, &tag, 1);
        if (tag >= LENGTH_OF(parsers))
            return error_set(error, ERROR_BAD_FILE,
                             "%s is damaged: byte %zu starts a record of unknown type %u", name,
                             size - parser.in.left - 1, tag);
        gmon->records[tag]++;
        if (!parsers[tag](&parser))
            return false;
    }
    return true;
}

bool gmon_read(struct gmon *gmon, const char *path, struct error *error)
{
    AUTO_BUFFER struct buffer content = {0};
    return file_read(&content, path, largest_file, error) &&
           gmon_parse(gmon, content.data, content.size, path, error);
}

bool gmon_add(struct gmon *sum, const struct gmon *more, struct error *error)
{
    bool added = true;
    ARRAY_EACH (histogram, &more->histograms)
        added &= add_histogram(sum, &histogram->key) != NO_ID;
    ARRAY_EACH (bin, &more->bins) {
        uint32_t histogram = add_histogram(sum, &more->histograms.items[bin->key.histogram].key);
        added &= add_bin(sum, (struct gmon_bin_key){histogram, bin->key.number}, bin->count);
    }
    ARRAY_EACH (arc, &more->arcs)
        added &= add_arc(sum, arc->key, arc->count);
    ARRAY_EACH (block, &more->blocks)
        added &= add_block(sum, block->key, block->count);
    return added || error_no_memory(error);
}

bool gmon_output_to_buffer(void *buffer, const void *bytes, size_t size)
{
    struct buffer *out = buffer;
    buffer_append(out, bytes, size);
    return !out->failed;
}

static int compare_bins(const void *left, const void *right)
{
    const struct gmon_bin_key *a = left, *b = right;
    return a->histogram != b->histogram ? COMPARE(a->histogram, b->histogram)
                                        : COMPARE(a->number, b->number);
}

static bool encode_histograms(const struct gmon *gmon, struct gmon_writer *writer)
{
    AUTO_ARRAY ARRAY(struct gmon_bin) bins = {0};
    AUTO_ARRAY ARRAY(struct gmon_sample) samples = {0};
    ARRAY_EACH (bin, &gmon->bins)
        if (!ARRAY_PUSH(&bins, *bin))
            return false;
    ARRAY_SORT(&bins, compare_bins);

    size_t next = 0;
    for (size_t id = 0; id < gmon->histograms.count; id++) {
        for (samples.count = 0; next < bins.count && bins.items[next].key.histogram == id; next++)
            if (!ARRAY_PUSH(&samples, (struct gmon_sample){bins.items[next].key.number,
                                                           bins.items[next].count}))
                return false;
        gmon_write_range(writer, &gmon->histograms.items[id].key, samples.items, samples.count);
    }
    return true;
}

bool gmon_encode(const struct gmon *gmon, struct buffer *out, struct error *error)
{
    struct gmon_writer writer;
    gmon_write_begin(&writer, gmon_output_to_buffer, out);
    if (!encode_histograms(gmon, &writer))
        return error_no_memory(error);
    ARRAY_EACH (arc, &gmon->arcs)
        gmon_write_arc(&writer, arc->key.caller, arc->key.callee, arc->count);
    ARRAY_EACH (block, &gmon->blocks)
        gmon_write_block(&writer, block->key, block->count);
    return gmon_write_end(&writer) || error_no_memory(error);
}

double gmon_bin_width(const struct gmon_range *range)
{
    uint64_t units = (range->high - range->low) / GMON_UNIT;
    return range->bins ? (double)units / range->bins : 0;
}

uint64_t gmon_bin_start(const struct gmon_range *range, uint64_t number)
{
    return range->low / GMON_UNIT + (uint64_t)(gmon_bin_width(range) * (double)number);
}

void gmon_free(struct gmon *gmon)
{
    table_free(&gmon->histograms);
    table_free(&gmon->bins);
    table_free(&gmon->arcs);
    table_free(&gmon->blocks);
}
