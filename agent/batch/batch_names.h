/* The names that the open batch carries, for the addresses of agent/modules/names.h. Only the
 * sender uses this. */
#ifndef AGENT_BATCH_BATCH_NAMES_H
#define AGENT_BATCH_BATCH_NAMES_H

#include "agent/batch/frame.h"

/* Gives a reserved address the name of another, in every batch that has had it. False if this batch
 * has no room. */
bool batch_names_add_late(uint64_t reserved, uint64_t named);

/* The rest is for batch.c. */

void batch_names_start(void);
void batch_names_free(void);

/* Adds the names of any of these addresses. False if there was no room for some. */
bool batch_names_add(const uint64_t *addresses, size_t count);

bool batch_names_is_empty(void);
void batch_names_write(struct frame_writer *writer);
void batch_names_clear(void);

#endif
