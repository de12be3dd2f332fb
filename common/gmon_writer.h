/* Writes the records of a gmon.out through a callback.
 *
 * The agent compiles this in too, so it calls nothing else: no libc, no allocation and no floating
 * point. Addresses are the file's own, without the load bias. */
#ifndef COMMON_GMON_WRITER_H
#define COMMON_GMON_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GMON_VERSION = 1 };

enum gmon_tag { GMON_HISTOGRAM, GMON_ARC, GMON_BLOCKS };

/* gprof counts addresses in units of this many bytes, so no bin can be narrower. */
enum { GMON_UNIT = 2 };

/* Takes all the bytes, or is false. */
typedef bool gmon_output(void *context, const void *bytes, size_t size);

struct gmon_writer {
    gmon_output *output;
    void *context;
    bool failed;
    size_t used;
    uint8_t pending[2048];
};

struct gmon_sample {
    uint64_t address;
    uint64_t count;
};

/* The head of a histogram record. */
struct gmon_range {
    uint64_t low;
    uint64_t high;
    uint32_t bins;
    uint32_t rate_hz;
};

/* Sets up `writer`, which need not be zeroed, and writes the file's header. */
void gmon_write_begin(struct gmon_writer *writer, gmon_output *output, void *context);

/* Call this once, even with no samples, since gprof needs a histogram. `samples` is sorted by
 * address and may repeat one. Those outside the text are left out. */
void gmon_write_histogram(struct gmon_writer *writer, uint64_t text_start, uint64_t text_end,
                          uint32_t rate_hz, const struct gmon_sample *samples, size_t count);

/* For copying another writer's histogram: here each sample's `address` is the number of its bin. */
void gmon_write_range(struct gmon_writer *writer, const struct gmon_range *range,
                      const struct gmon_sample *samples, size_t count);

/* gprof drops an arc unless both ends are inside functions of the file. */
void gmon_write_arc(struct gmon_writer *writer, uint64_t caller, uint64_t callee, uint64_t count);

/* How often the basic block at `address` ran. */
void gmon_write_block(struct gmon_writer *writer, uint64_t address, uint64_t count);

/* False if any output failed. */
bool gmon_write_end(struct gmon_writer *writer);

#endif
