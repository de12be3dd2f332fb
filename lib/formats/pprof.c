/* Encodes a profile by the schema in google/pprof's proto/profile.proto.
 * Only the locations, functions and strings that a sample refers to are written. */
#include "lib/formats/pprof.h"

#include <inttypes.h>
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "lib/base/cleanup.h"
#include "lib/base/scan.h"
#include "lib/base/text.h"
#include "lib/formats/label_name.h"
#include "lib/formats/pprof_rows.h"
#include "lib/formats/protobuf.h"

/* The field numbers of each message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING_TABLE,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE,
};
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATION_ID = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STR, LABEL_NUM };
enum {
    MAPPING_ID = 1,
    MAPPING_MEMORY_START,
    MAPPING_MEMORY_LIMIT,
    MAPPING_FILE_OFFSET,
    MAPPING_FILENAME,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILENAMES,
    MAPPING_HAS_LINE_NUMBERS,
    MAPPING_HAS_INLINE_FRAMES,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING_ID, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION_ID = 1, LINE_LINE };
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SYSTEM_NAME,
    FUNCTION_FILENAME,
    FUNCTION_START_LINE
};

enum { FEWEST_SCRAPE_SAMPLES = 16, GZIP_WINDOW_BITS = 15 + 16, GZIP_MEMORY_LEVEL = 8 };

/* One of the profile's locations; else a function as a whole; with neither, [overflow]. */
struct location {
    struct place {
        uint32_t location;
        uint32_t function;
    } key;
};

/* pprof's lines have no file, so a function is written once for each file that it has lines in. */
struct function {
    struct function_in_file {
        uint32_t function; /* NO_ID for [overflow] */
        uint32_t file;
    } key;
};

struct mapping {
    uint32_t key; /* the module */
    bool has_lines;
    uint64_t lowest;
    uint64_t highest;
};

struct encoder {
    const struct profile *profile;
    const struct pprof_rows *rows;
    bool for_scraper;
    struct buffer *out; /* its `failed` stands for every failure */
    struct buffer message;
    struct buffer part; /* of the message */
    struct buffer text;
    struct pool strings;
    TABLE(struct location) locations;
    TABLE(struct function) functions;
    TABLE(struct mapping) mappings;
    ARRAY(uint32_t) label_keys; /* of one sample */
};

static void encoder_free(struct encoder *encoder)
{
    buffer_free(&encoder->message);
    buffer_free(&encoder->part);
    buffer_free(&encoder->text);
    pool_free(&encoder->strings);
    table_free(&encoder->locations);
    table_free(&encoder->functions);
    table_free(&encoder->mappings);
    ARRAY_FREE(&encoder->label_keys);
}

/* Moves `text` into the string table. */
static uint32_t take_text(struct encoder *encoder)
{
    uint32_t id = pool_intern(&encoder->strings, buffer_text(&encoder->text), encoder->text.size);
    encoder->out->failed |= id == NO_ID || encoder->text.failed;
    buffer_truncate(&encoder->text, 0);
    return id;
}

/* Readers print these on terminals as they are, and some refuse what is not UTF-8. */
static uint32_t string_id(struct encoder *encoder, const char *text)
{
    text_add_safe(&encoder->text, text);
    return take_text(encoder);
}

static uint32_t profile_string_id(struct encoder *encoder, uint32_t string)
{
    return string_id(encoder, profile_text(encoder->profile, string));
}

/* Ids count from 1 in the order of writing, which Parca insists on. */
static uint64_t checked_id(struct encoder *encoder, uint32_t position)
{
    encoder->out->failed |= position == NO_ID;
    return (uint64_t)position + 1;
}

static void add_place(struct encoder *encoder, uint32_t location, uint32_t function)
{
    struct place place = {location, function};
    const struct location *entry = TABLE_INTERN(&encoder->locations, &place);
    buffer_varint(&encoder->part, checked_id(encoder, TABLE_ID(&encoder->locations, entry)));
}

static void add_stack(struct encoder *encoder, const struct pprof_row *row)
{
    const struct profile_stack *stacks = encoder->profile->stacks.items;
    if (row->shape == PPROF_ROW_STACK) {
        for (uint32_t stack = row->place; stack != NO_ID; stack = stacks[stack].key.parent)
            add_place(encoder, stacks[stack].key.location, NO_ID);
    } else {
        if (row->function != NO_ID)
            add_place(encoder, NO_ID, row->function);
        add_place(encoder, row->shape == PPROF_ROW_CALL ? row->place : NO_ID, NO_ID);
    }
    protobuf_nest(&encoder->message, SAMPLE_LOCATION_ID, &encoder->part);
}

/* Scrapers refuse a key that comes twice, so the first stays. */
static void add_label(struct encoder *encoder, uint32_t key, unsigned field, uint64_t value)
{
    if (!value)
        return;
    if (encoder->for_scraper) {
        ARRAY_EACH (earlier, &encoder->label_keys)
            if (*earlier == key)
                return;
        encoder->out->failed |= !ARRAY_PUSH(&encoder->label_keys, key);
    }
    protobuf_number(&encoder->part, LABEL_KEY, key);
    protobuf_number(&encoder->part, field, value);
    protobuf_nest(&encoder->message, SAMPLE_LABEL, &encoder->part);
}

static uint32_t label_key_id(struct encoder *encoder, const char *key)
{
    if (!encoder->for_scraper && !label_name_is_for_threads(key))
        return string_id(encoder, key);
    label_name_add(&encoder->text, key);
    return take_text(encoder);
}

/* Scrapers make a series of each distinct text label, so the ids go as numbers. */
static void add_labels(struct encoder *encoder, const struct pprof_row *row)
{
    const struct profile *profile = encoder->profile;
    encoder->label_keys.count = 0;
    if (row->thread != NO_ID) {
        const struct profile_thread *thread = &profile->threads.items[row->thread];
        uint32_t name = profile_string_id(encoder, thread->name);
        add_label(encoder, string_id(encoder, "thread"), LABEL_STR, name);
        add_label(encoder, string_id(encoder, "pid"), LABEL_NUM, thread->pid);
        add_label(encoder, string_id(encoder, "tid"), LABEL_NUM, thread->tid);
    }
    size_t count;
    const struct profile_label *labels = profile_labels(profile, row->labels, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t key = label_key_id(encoder, profile_text(profile, labels[i].key));
        add_label(encoder, key, LABEL_STR, profile_string_id(encoder, labels[i].value));
    }
}

static void write_sample(struct encoder *encoder, const struct pprof_row *row)
{
    add_stack(encoder, row);
    for (uint32_t type = 0; type < METRIC_COUNT; type++)
        if (encoder->rows->has_type[type])
            buffer_varint(&encoder->part, type == row->type ? row->value : 0);
    protobuf_nest(&encoder->message, SAMPLE_VALUE, &encoder->part);
    add_labels(encoder, row);
    protobuf_nest(encoder->out, PROFILE_SAMPLE, &encoder->message);
}

static void add_address(struct encoder *encoder, uint64_t module, uint64_t address, bool has_line)
{
    if (module >= encoder->profile->modules.count)
        return;
    struct mapping *mapping = TABLE_INTERN(&encoder->mappings, &(uint32_t){(uint32_t)module});
    uint64_t id = checked_id(encoder, TABLE_ID(&encoder->mappings, mapping));
    if (!mapping)
        return;
    if (address && (!mapping->lowest || address < mapping->lowest))
        mapping->lowest = address;
    if (address > mapping->highest)
        mapping->highest = address;
    mapping->has_lines |= has_line;
    protobuf_number(&encoder->message, LOCATION_MAPPING_ID, id);
    protobuf_number(&encoder->message, LOCATION_ADDRESS, address);
}

static void add_line(struct encoder *encoder, const struct profile_frame *frame)
{
    struct function_in_file key = {frame->function, frame->file};
    const struct function *entry = TABLE_INTERN(&encoder->functions, &key);
    protobuf_number(&encoder->part, LINE_FUNCTION_ID,
                    checked_id(encoder, TABLE_ID(&encoder->functions, entry)));
    protobuf_number(&encoder->part, LINE_LINE, frame->line);
    protobuf_nest(&encoder->message, LOCATION_LINE, &encoder->part);
}

static void write_location(struct encoder *encoder, const struct location *entry)
{
    const struct profile *profile = encoder->profile;
    protobuf_number(&encoder->message, LOCATION_ID, TABLE_ID(&encoder->locations, entry) + 1);
    if (entry->key.location != NO_ID) {
        const struct profile_location *location = &profile->locations.items[entry->key.location];
        const struct profile_frame *frames = &profile->frames.items[location->first_frame];
        add_address(encoder, location->key.module, location->key.address, frames->line);
        for (uint32_t i = 0; i < location->frame_count; i++)
            add_line(encoder, &frames[i]);
    } else if (entry->key.function != NO_ID) {
        const struct profile_function *function = &profile->functions.items[entry->key.function];
        add_address(encoder, function->module, function->address, function->line);
        add_line(encoder,
                 &(struct profile_frame){entry->key.function, function->file, function->line});
    } else {
        add_line(encoder, &(struct profile_frame){.function = NO_ID});
    }
    protobuf_nest(encoder->out, PROFILE_LOCATION, &encoder->message);
}

static void write_function(struct encoder *encoder, const struct function *entry)
{
    struct buffer *message = &encoder->message;
    protobuf_number(message, FUNCTION_ID, TABLE_ID(&encoder->functions, entry) + 1);
    if (entry->key.function == NO_ID) {
        protobuf_number(message, FUNCTION_NAME, string_id(encoder, "[overflow]"));
    } else {
        const struct profile_function *function =
            &encoder->profile->functions.items[entry->key.function];
        protobuf_number(message, FUNCTION_NAME, profile_string_id(encoder, function->key.name));
        /* Given two equal names, pprof takes them for raw and strips what is in parentheses. */
        if (function->symbol != function->key.name ||
            !strpbrk(profile_text(encoder->profile, function->symbol), "(<"))
            protobuf_number(message, FUNCTION_SYSTEM_NAME,
                            profile_string_id(encoder, function->symbol));
        protobuf_number(message, FUNCTION_FILENAME, profile_string_id(encoder, entry->key.file));
        if (entry->key.file == function->file)
            protobuf_number(message, FUNCTION_START_LINE, function->line);
    }
    protobuf_nest(encoder->out, PROFILE_FUNCTION, message);
}

/* Addresses are the file's own. A module that could not be read spans those that were seen. */
static void write_mapping(struct encoder *encoder, const struct mapping *mapping)
{
    const struct profile_module *module = &encoder->profile->modules.items[mapping->key];
    struct buffer *message = &encoder->message;
    bool known = module->text_end > module->text_start;
    protobuf_number(message, MAPPING_ID, TABLE_ID(&encoder->mappings, mapping) + 1);
    protobuf_number(message, MAPPING_MEMORY_START, known ? module->text_start : mapping->lowest);
    protobuf_number(message, MAPPING_MEMORY_LIMIT, known ? module->text_end : mapping->highest + 1);
    protobuf_number(message, MAPPING_FILE_OFFSET, module->text_file_offset);
    protobuf_number(message, MAPPING_FILENAME, profile_string_id(encoder, module->path));
    protobuf_number(message, MAPPING_BUILD_ID, profile_string_id(encoder, module->build_id));
    protobuf_number(message, MAPPING_HAS_FUNCTIONS, true);
    protobuf_number(message, MAPPING_HAS_FILENAMES, mapping->has_lines);
    protobuf_number(message, MAPPING_HAS_LINE_NUMBERS, mapping->has_lines);
    protobuf_number(message, MAPPING_HAS_INLINE_FRAMES, mapping->has_lines);
    protobuf_nest(encoder->out, PROFILE_MAPPING, message);
}

/* Readers take the first mapping for the program, so the busiest executable goes there. */
static bool add_first_mapping(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    AUTO_FREE uint64_t *amounts = calloc(profile->modules.count + 1, sizeof *amounts);
    if (!amounts)
        return false;
    ARRAY_EACH (row, &encoder->rows->list) {
        if (row->type != profile->metric || row->function == NO_ID)
            continue;
        uint32_t module = profile->functions.items[row->function].module;
        if (module != NO_ID)
            amounts[module] += row->value;
    }
    uint32_t first = NO_ID;
    for (uint32_t id = 0; id < profile->modules.count; id++)
        if (profile->modules.items[id].executable &&
            (first == NO_ID || amounts[id] > amounts[first]))
            first = id;
    return first == NO_ID || TABLE_INTERN(&encoder->mappings, &first);
}

static const char *type_name(uint32_t type)
{
    return metrics[type].pprof_name ? metrics[type].pprof_name : metrics[type].name;
}

static void write_value_type(struct encoder *encoder, unsigned field, const char *name,
                             const char *unit)
{
    protobuf_number(&encoder->message, VALUE_TYPE_TYPE, string_id(encoder, name));
    protobuf_number(&encoder->message, VALUE_TYPE_UNIT, string_id(encoder, unit));
    protobuf_nest(encoder->out, field, &encoder->message);
}

static void write_comments(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    if (profile->lost_samples || profile->lost_calls) {
        buffer_printf(&encoder->text, "Lost: %" PRIu64 " samples, %" PRIu64 " calls.",
                      profile->lost_samples, profile->lost_calls);
        protobuf_number(encoder->out, PROFILE_COMMENT, take_text(encoder));
    }
    if (encoder->rows->thinned)
        protobuf_number(encoder->out, PROFILE_COMMENT,
                        string_id(encoder, "To fit scrapers' limits, the lightest stacks are cut "
                                           "to their leaf, under [overflow]."));
    ARRAY_EACH (note, &profile->notes)
        protobuf_number(encoder->out, PROFILE_COMMENT, profile_string_id(encoder, *note));
}

static void write_period(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    const struct metric *metric = profile_metric(profile);
    if (metric->is_of_heap) {
        write_value_type(encoder, PROFILE_PERIOD_TYPE, "space", "bytes");
        protobuf_number(encoder->out, PROFILE_PERIOD, profile->heap.interval);
    } else {
        write_value_type(encoder, PROFILE_PERIOD_TYPE, metric->name, metric->unit->raw_name);
        protobuf_number(encoder->out, PROFILE_PERIOD,
                        profile->rate_hz ? BILLION / profile->rate_hz : 0);
    }
}

static void write_header(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    struct buffer *out = encoder->out;
    for (uint32_t type = 0; type < METRIC_COUNT; type++)
        if (encoder->rows->has_type[type])
            write_value_type(encoder, PROFILE_SAMPLE_TYPE, type_name(type),
                             metrics[type].unit->raw_name);
    protobuf_number(out, PROFILE_DEFAULT_SAMPLE_TYPE,
                    string_id(encoder, type_name(profile->metric)));
    write_period(encoder);
    protobuf_number(out, PROFILE_TIME_NANOS, (uint64_t)profile->from_ns);
    protobuf_number(out, PROFILE_DURATION_NANOS,
                    (uint64_t)profile->to_ns - (uint64_t)profile->from_ns);
    write_comments(encoder);
}

static bool encode(struct buffer *out, const struct profile *profile, const struct pprof_rows *rows,
                   bool for_scraper)
{
    CLEANUP(encoder_free)
    struct encoder encoder = {
        .profile = profile, .rows = rows, .for_scraper = for_scraper, .out = out};
    if (!add_first_mapping(&encoder))
        return false;
    string_id(&encoder, "");

    write_header(&encoder);
    ARRAY_EACH (row, &rows->list)
        write_sample(&encoder, row);
    ARRAY_EACH (location, &encoder.locations)
        write_location(&encoder, location);
    ARRAY_EACH (function, &encoder.functions)
        write_function(&encoder, function);
    ARRAY_EACH (mapping, &encoder.mappings)
        write_mapping(&encoder, mapping);
    ARRAY_EACH (string, &encoder.strings.entries)
        protobuf_bytes(out, PROFILE_STRING_TABLE, string->bytes, string->size);
    return !out->failed;
}

/* A protocol buffer cannot pass 2 GB. */
static bool add_gzipped(struct buffer *out, const struct buffer *plain)
{
    z_stream stream = {.next_in = (const Bytef *)plain->data, .avail_in = (uInt)plain->size};
    if (plain->size > INT_MAX ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    size_t start = out->size;
    stream.avail_out = (uInt)deflateBound(&stream, plain->size);
    stream.next_out = buffer_extend(out, stream.avail_out);
    bool done = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    buffer_truncate(out, start + stream.total_out);
    deflateEnd(&stream);
    return done;
}

bool pprof_write(struct buffer *out, const struct profile *profile)
{
    AUTO_PPROF_ROWS struct pprof_rows rows = {0};
    AUTO_BUFFER struct buffer plain = {0};
    return pprof_rows_gather(&rows, profile, true) && encode(&plain, profile, &rows, false) &&
           add_gzipped(out, &plain);
}

bool pprof_write_scrape(struct buffer *out, const struct profile *profile)
{
    AUTO_PPROF_ROWS struct pprof_rows rows = {0};
    AUTO_BUFFER struct buffer plain = {0};
    if (!pprof_rows_gather(&rows, profile, false))
        return false;
    for (size_t limit = PPROF_SCRAPE_MAX_SAMPLES;; limit = rows.list.count / 2) {
        buffer_truncate(&plain, 0);
        if (!pprof_rows_thin(&rows, limit) || !encode(&plain, profile, &rows, true))
            return false;
        if (plain.size <= PPROF_SCRAPE_MAX_SIZE || rows.list.count / 2 < FEWEST_SCRAPE_SAMPLES)
            return add_gzipped(out, &plain);
    }
}
