/* Writes and reads a catalog's chunks.
 *
 * A chunk is six lists of varints, each after its length: texts, modules, locations, nodes, threads
 * and series. A node names its parent by how far back it is, and a series its subject by the step
 * from the series before, since both are nearly always small. */
#include "daemon/encoding/chunk.h"

#include "lib/base/reader.h"

static struct catalog_counts counts_of(const struct catalog *catalog)
{
    return (struct catalog_counts){catalog->texts.entries.count, catalog->modules.count,
                                   catalog->locations.count,     catalog->tree.nodes.count,
                                   catalog->threads.count,       catalog->series.count};
}

bool chunk_is_due(const struct catalog *catalog)
{
    struct catalog_counts counts = counts_of(catalog);
    return memcmp(&counts, &catalog->written, sizeof counts) != 0;
}

void chunk_mark_written(struct catalog *catalog)
{
    catalog->written = counts_of(catalog);
}

static uint64_t step_between(uint32_t from, uint32_t to)
{
    return to >= from ? (uint64_t)(to - from) * 2 : (uint64_t)(from - to) * 2 - 1;
}

static uint32_t after_step(uint32_t from, uint64_t step)
{
    return (uint32_t)(step % 2 ? from - step / 2 - 1 : from + step / 2);
}

enum { MODULE_KIND_SHIFT = 16 };

static void encode_modules(const struct catalog *catalog, struct buffer *out)
{
    buffer_varint(out, catalog->texts.entries.count - catalog->written.texts);
    for (size_t i = catalog->written.texts; i < catalog->texts.entries.count; i++) {
        const struct pool_entry *text = &catalog->texts.entries.items[i];
        buffer_varint(out, text->size);
        buffer_append(out, text->bytes, text->size);
    }
    buffer_varint(out, catalog->modules.count - catalog->written.modules);
    for (size_t i = catalog->written.modules; i < catalog->modules.count; i++) {
        const struct catalog_module_key *key = &catalog->modules.items[i].key;
        buffer_append(out, &key->file, sizeof key->file);
        buffer_varint(out, key->path);
        buffer_varint(out, key->build_id);
        buffer_varint(out, (uint32_t)key->kind << MODULE_KIND_SHIFT | key->flags);
    }
}

static void encode_stacks(const struct catalog *catalog, struct buffer *out)
{
    buffer_varint(out, catalog->locations.count - catalog->written.locations);
    for (size_t i = catalog->written.locations; i < catalog->locations.count; i++) {
        buffer_varint(out, WIRE_ADDRESS_MODULE(catalog->locations.items[i].key));
        buffer_varint(out, WIRE_ADDRESS_OFFSET(catalog->locations.items[i].key));
    }
    buffer_varint(out, catalog->tree.nodes.count - catalog->written.nodes);
    for (size_t i = catalog->written.nodes; i < catalog->tree.nodes.count; i++) {
        struct stack_key key = catalog->tree.nodes.items[i].key;
        buffer_varint(out, key.parent == NO_ID ? 0 : i - key.parent);
        buffer_varint(out, key.location);
    }
}

/* A series opens with one number for its thread and a code. The code is a position in short_kinds,
 * with a bit for whether a detail follows. No note has a detail, so that code is free to say that
 * the kind follows in full, and a detail too. */
enum { KIND_MASK = 7, HAS_DETAIL = 8, LONG_KIND = 15, THREAD_SHIFT = 4 };

static const uint8_t short_kinds[KIND_MASK + 1] = {
    METRIC_CPU,  METRIC_WALL, METRIC_CALLS,    METRIC_EXECUTIONS,
    SERIES_TIME, SERIES_LOST, SERIES_COUNTING, SERIES_NOTE,
};

static unsigned code_of(struct series_key key)
{
    for (unsigned code = 0; code < LENGTH_OF(short_kinds); code++)
        if (short_kinds[code] == key.kind)
            return code | (key.detail ? HAS_DETAIL : 0);
    return LONG_KIND;
}

static void encode_series(const struct catalog *catalog, struct buffer *out)
{
    buffer_varint(out, catalog->threads.count - catalog->written.threads);
    for (size_t i = catalog->written.threads; i < catalog->threads.count; i++) {
        buffer_varint(out, catalog->threads.items[i].key.id);
        buffer_varint(out, catalog->threads.items[i].key.pid);
    }
    buffer_varint(out, catalog->series.count - catalog->written.series);
    uint32_t subject = 0;
    for (size_t i = catalog->written.series; i < catalog->series.count; i++) {
        struct series_key key = catalog->series.items[i].key;
        unsigned code = code_of(key);
        buffer_varint(out, (uint64_t)key.thread << THREAD_SHIFT | code);
        if (code == LONG_KIND)
            buffer_varint(out, key.kind);
        buffer_varint(out, step_between(subject, key.subject));
        if (code & HAS_DETAIL)
            buffer_varint(out, key.detail);
        subject = key.subject;
    }
}

void chunk_encode(const struct catalog *catalog, struct buffer *out)
{
    encode_modules(catalog, out);
    encode_stacks(catalog, out);
    encode_series(catalog, out);
}

static uint32_t read_below(struct reader *in, size_t limit)
{
    uint64_t value = reader_varint(in);
    in->failed |= value >= limit;
    return in->failed ? 0 : (uint32_t)value;
}

/* Every entry takes a byte at least, which bounds what a damaged length can allocate. */
static size_t read_length(struct reader *in)
{
    return read_below(in, in->left);
}

/* The decoders are false when out of memory, and mark the reader for anything else. */

static bool decode_modules(struct catalog_copy *copy, struct reader *in)
{
    for (size_t left = read_length(in); left && !in->failed; left--) {
        size_t size = read_length(in), expected = copy->texts.entries.count;
        const void *bytes = reader_take(in, size);
        uint32_t text = bytes ? pool_intern(&copy->texts, bytes, size) : 0;
        if (text == NO_ID)
            return false;
        in->failed |= text != expected;
    }
    for (size_t left = read_length(in); left && !in->failed; left--) {
        struct catalog_module module;
        reader_copy(in, &module.key.file, sizeof module.key.file);
        module.key.path = read_below(in, copy->texts.entries.count);
        module.key.build_id = read_below(in, copy->texts.entries.count);
        uint32_t kind_and_flags = read_below(in, UINT32_MAX);
        module.key.flags = (uint16_t)kind_and_flags;
        module.key.kind = (uint16_t)(kind_and_flags >> MODULE_KIND_SHIFT);
        if (!ARRAY_PUSH(&copy->modules, module))
            return false;
    }
    return true;
}

static bool decode_stacks(struct catalog_copy *copy, struct reader *in)
{
    size_t left = read_length(in);
    if (!ARRAY_RESERVE(&copy->locations, left))
        return false;
    for (; left; left--) {
        uint32_t module = read_below(in, copy->modules.count + 1);
        uint64_t offset = WIRE_ADDRESS_OFFSET(reader_varint(in));
        in->failed |= !module && offset > WIRE_MARKER_OVERFLOW && !WIRE_IS_NUMBER(offset);
        copy->locations.items[copy->locations.count++].key = WIRE_ADDRESS(module, offset);
    }
    left = read_length(in);
    if (!ARRAY_RESERVE(&copy->nodes, left))
        return false;
    for (; left; left--) {
        uint32_t node = (uint32_t)copy->nodes.count++, back = read_below(in, (size_t)node + 1);
        copy->nodes.items[node].key =
            (struct stack_key){back ? node - back : NO_ID, read_below(in, copy->locations.count)};
    }
    return true;
}

/* A kind that is not known is never imported, so its references need no check. */
static bool series_fits(const struct catalog_copy *copy, struct series_key key)
{
    const struct metric *metric = series_metric(key);
    if (key.thread >= copy->threads.count)
        return false;
    if (key.kind == SERIES_COUNTING || key.kind == SERIES_NOTE)
        return key.subject < copy->texts.entries.count;
    if (key.kind == SERIES_NAME || key.kind == SERIES_COUNTED_CODE)
        return key.subject < copy->locations.count && key.detail < copy->texts.entries.count;
    if (!metric || metric->subject == SUBJECT_THREAD)
        return true;
    if (metric->subject == SUBJECT_STACK)
        return key.subject < copy->nodes.count && key.detail < copy->texts.entries.count;
    return key.subject < copy->locations.count && key.detail < copy->locations.count;
}

static bool decode_series(struct catalog_copy *copy, struct reader *in)
{
    for (size_t left = read_length(in); left && !in->failed; left--) {
        struct catalog_thread thread = {.key.id = reader_varint(in)};
        thread.key.pid = reader_varint(in);
        if (!ARRAY_PUSH(&copy->threads, thread))
            return false;
    }
    size_t left = read_length(in);
    if (!ARRAY_RESERVE(&copy->series, left))
        return false;
    for (struct series_key key = {0}; left; left--) {
        uint64_t head = reader_varint(in);
        key.kind = (head & LONG_KIND) == LONG_KIND ? read_below(in, UINT32_MAX)
                                                   : short_kinds[head & KIND_MASK];
        key.thread = (uint32_t)(head >> THREAD_SHIFT);
        key.subject = after_step(key.subject, reader_varint(in));
        key.detail = head & HAS_DETAIL ? (uint32_t)reader_varint(in) : 0;
        in->failed |= !series_fits(copy, key);
        copy->series.items[copy->series.count++].key = key;
    }
    return true;
}

bool chunk_decode(struct catalog_copy *copy, const void *bytes, size_t size, struct error *error)
{
    struct reader in = reader_of(bytes, size);
    if (!decode_modules(copy, &in) || !decode_stacks(copy, &in) || !decode_series(copy, &in))
        return error_no_memory(error);
    return (!in.failed && !in.left) || error_set(error, ERROR_BAD_FILE, "a catalog is damaged");
}

void catalog_copy_free(struct catalog_copy *copy)
{
    pool_free(&copy->texts);
    ARRAY_FREE(&copy->modules);
    ARRAY_FREE(&copy->locations);
    ARRAY_FREE(&copy->nodes);
    ARRAY_FREE(&copy->threads);
    ARRAY_FREE(&copy->series);
}
