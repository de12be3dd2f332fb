/* The functions that an order chose and that cannot be patched, for the answer to that order. Only
 * the sender uses this. */
#ifndef AGENT_BATCH_REFUSALS_H
#define AGENT_BATCH_REFUSALS_H

#include "agent/batch/frame.h"
#include "common/code/obstacle.h"

/* `address` is as it travels. */
void refusals_add(uint64_t address, enum obstacle obstacle);

/* Moves them into a frame's tail, or with NULL drops them. */
void refusals_take(struct frame_writer *writer);

#endif
