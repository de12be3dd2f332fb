/* The arithmetic of sampling by bytes, without floating point. Safe everywhere.
 *
 * Sampling points fall at random on the bytes that a thread allocates, `interval` apart on average.
 * A block is sampled if one falls on it, and then stands for itself divided by the chance of that.
 * Each block counts as one byte longer, so that empty ones have a chance too. */
#ifndef AGENT_SOURCES_HEAP_ESTIMATE_H
#define AGENT_SOURCES_HEAP_ESTIMATE_H

#include <stdint.h>

/* Objects are counted in these parts. */
enum { OBJECT_PARTS = 1 << 16 };

struct estimate {
    int64_t bytes;
    int64_t object_parts;
};

/* Advances a generator, whose state may be any number. */
uint64_t estimate_random(uint64_t *state);

/* The bytes before the next point. Here and below, `interval` is up to WIRE_MAX_HEAP_INTERVAL. */
uint64_t estimate_gap(uint64_t random, uint32_t interval);

/* What a sampled block stands for. */
struct estimate estimate_block(uint64_t size, uint32_t interval);

#endif
