/* Moves a request for lines, and its answer, between processes. */
#include "lib/symbols/tables/line_table.h"

#include "lib/symbols/tables/packing.h"

void line_request_free(struct line_request *request)
{
    ARRAY_FREE(&request->addresses);
    ARRAY_FREE(&request->counts);
}

void line_table_free(struct line_table *table)
{
    ARRAY_FREE(&table->places);
    ARRAY_FREE(&table->frames);
    ARRAY_FREE(&table->functions);
    ARRAY_FREE(&table->block_lines);
    buffer_free(&table->texts);
}

void line_request_encode(const struct line_request *request, struct buffer *out)
{
    buffer_varint(out, request->inlined);
    buffer_varint(out, request->blocks);
    PACK_ARRAY(out, &request->addresses);
    PACK_ARRAY(out, &request->counts);
}

bool line_request_decode(struct line_request *request, const struct buffer *bytes,
                         struct error *error)
{
    struct reader reader = reader_of(bytes->data, bytes->size);
    request->inlined = reader_varint(&reader) != 0;
    request->blocks = reader_varint(&reader) != 0;
    if (UNPACK_ARRAY(&reader, &request->addresses) && UNPACK_ARRAY(&reader, &request->counts))
        return true;
    return reader.failed ? error_set(error, ERROR_FAILED, "the request for lines is damaged")
                         : error_no_memory(error);
}

void line_table_encode(const struct line_table *table, struct buffer *out)
{
    buffer_varint(out, table->is_split);
    PACK_ARRAY(out, &table->places);
    PACK_ARRAY(out, &table->frames);
    PACK_ARRAY(out, &table->functions);
    PACK_ARRAY(out, &table->block_lines);
    pack(out, table->texts.data, table->texts.size);
}

static bool frame_is_valid(const struct line_table *table, const struct source_frame *frame)
{
    return frame->function < table->functions.count && frame->file < table->texts.size;
}

/* Places may not share frames, so that what is built from a table is no larger than the table. */
static bool places_are_valid(const struct line_table *table)
{
    size_t next = 0;
    ARRAY_EACH (place, &table->places) {
        if (place->first_frame != next || !place->frame_count)
            return false;
        next += place->frame_count;
    }
    return next == table->frames.count;
}

static bool is_valid(const struct line_table *table)
{
    size_t texts = table->texts.size;
    ARRAY_EACH (function, &table->functions)
        if (function->name >= texts || function->linker_name >= texts || function->file >= texts)
            return false;
    ARRAY_EACH (frame, &table->frames)
        if (!frame_is_valid(table, frame))
            return false;
    ARRAY_EACH (line, &table->block_lines)
        if (!frame_is_valid(table, &line->frame))
            return false;
    return places_are_valid(table);
}

bool line_table_decode(struct line_table *table, const struct buffer *bytes,
                       const struct line_request *request, struct error *error)
{
    struct reader reader = reader_of(bytes->data, bytes->size);
    table->is_split = reader_varint(&reader) != 0;
    bool whole = UNPACK_ARRAY(&reader, &table->places) && UNPACK_ARRAY(&reader, &table->frames) &&
                 UNPACK_ARRAY(&reader, &table->functions) &&
                 UNPACK_ARRAY(&reader, &table->block_lines) && unpack_texts(&reader, &table->texts);
    if (!whole && !reader.failed)
        return error_no_memory(error);
    if (!whole || reader.left || table->places.count != request->addresses.count ||
        !is_valid(table))
        return error_set(error, ERROR_BAD_FILE, "the table of its lines came back damaged");
    return true;
}
