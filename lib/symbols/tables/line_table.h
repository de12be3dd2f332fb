/* The source lines of some of a module's addresses, from DWARF. */
#ifndef LIB_SYMBOLS_TABLES_LINE_TABLE_H
#define LIB_SYMBOLS_TABLES_LINE_TABLE_H

#include "lib/base/array.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct block_count {
    uint64_t address; /* the last byte of a call to __sanitizer_cov_trace_pc */
    uint64_t count;
};

struct line_request {
    ARRAY(uint64_t) addresses; /* in any order */
    ARRAY(struct block_count) counts;
    bool inlined; /* whether `functions` is to have every one that was inlined */
    bool blocks;  /* whether block_lines are wanted; `counts` then has the blocks that ran */
};

/* Texts are for line_text. Here and below, a text or a line that is unknown is 0. */
struct source_function {
    uint64_t address; /* of a copy that is not inlined, if its symbol has a better name; else 0 */
    uint32_t name;    /* demangled */
    uint32_t linker_name;
    uint32_t file; /* where it is defined */
    uint32_t line;
};

struct source_frame {
    uint32_t function; /* a position in `functions`, where the first knows nothing */
    uint32_t file;     /* absolute, unless the compiler was told to record it otherwise */
    uint32_t line;
    uint32_t inlined; /* 0 for the function that holds the code */
};

/* At least one frame: inlined functions, innermost first, then the one that holds the code. */
struct source_place {
    uint32_t first_frame;
    uint32_t frame_count;
};

/* A line ran as often as all the blocks that are listed with it, added up. */
struct source_block_line {
    uint64_t block;
    struct source_frame frame;
};

struct line_table {
    ARRAY(struct source_place) places; /* one for each address of the request, in its order */
    ARRAY(struct source_frame) frames;
    ARRAY(struct source_function) functions;
    ARRAY(struct source_block_line) block_lines;
    struct buffer texts;
    bool is_split; /* the inlined frames of some places are in .dwo or .dwp files, which are not
                      read */
};

#define AUTO_LINE_REQUEST __attribute__((cleanup(line_request_free)))
#define AUTO_LINE_TABLE __attribute__((cleanup(line_table_free)))

void line_table_free(struct line_table *table);
void line_request_free(struct line_request *request);

/* The forms that pass between the daemon and its helper. Decoding trusts nothing. */
void line_request_encode(const struct line_request *request, struct buffer *out);
bool line_request_decode(struct line_request *request, const struct buffer *bytes,
                         struct error *error);
void line_table_encode(const struct line_table *table, struct buffer *out);
bool line_table_decode(struct line_table *table, const struct buffer *bytes,
                       const struct line_request *request, struct error *error);

static inline const char *line_text(const struct line_table *table, uint32_t text)
{
    return table->texts.data + text;
}

/* The frame of the function that holds the request's address at `position`. */
static inline const struct source_frame *line_table_outer_frame(const struct line_table *table,
                                                                size_t position)
{
    const struct source_place *place = &table->places.items[position];
    return &table->frames.items[place->first_frame + place->frame_count - 1];
}

#endif
