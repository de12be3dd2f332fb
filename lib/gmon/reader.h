/* The sum of some gmon.out files of a 64-bit program, in memory. A zeroed one is empty. */
#ifndef LIB_GMON_READER_H
#define LIB_GMON_READER_H

#include "common/gmon_writer.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/table.h"

struct gmon_histogram {
    struct gmon_range key;
};

/* Only bins with samples are kept. */
struct gmon_bin {
    struct gmon_bin_key {
        uint32_t histogram;
        uint32_t number;
    } key;
    uint64_t count;
};

struct gmon_arc {
    struct gmon_arc_key {
        uint64_t caller;
        uint64_t callee;
    } key;
    uint64_t count;
};

struct gmon_block {
    uint64_t key; /* its address */
    uint64_t count;
};

struct gmon {
    TABLE(struct gmon_histogram) histograms;
    TABLE(struct gmon_bin) bins;
    TABLE(struct gmon_arc) arcs;
    TABLE(struct gmon_block) blocks;
    uint64_t records[GMON_BLOCKS + 1]; /* how many were read, by tag */
};

#define AUTO_GMON __attribute__((cleanup(gmon_free)))

/* Adds a file's records. `name` is for errors, after which the sum is good only for freeing. */
bool gmon_parse(struct gmon *gmon, const void *bytes, size_t size, const char *name,
                struct error *error);
bool gmon_read(struct gmon *gmon, const char *path, struct error *error);

/* Adds one sum to another. */
bool gmon_add(struct gmon *sum, const struct gmon *more, struct error *error);

/* Appends the sum as one gmon.out, with no count cut short. */
bool gmon_encode(const struct gmon *gmon, struct buffer *out, struct error *error);

/* A gmon_output whose context is a struct buffer. */
bool gmon_output_to_buffer(void *buffer, const void *bytes, size_t size);

/* The width of a bin in GMON_UNITs. glibc's is a little under 2. */
double gmon_bin_width(const struct gmon_range *range);

/* Where a bin starts, in GMON_UNITs, as gprof reckons it. */
uint64_t gmon_bin_start(const struct gmon_range *range, uint64_t number);

void gmon_free(struct gmon *gmon);

#endif
