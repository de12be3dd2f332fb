/* Decides when to read the kernel's symbols, and names a kernel stack. Sender only. */
#ifndef AGENT_SOURCES_KERNEL_FRAME_NAMES_H
#define AGENT_SOURCES_KERNEL_FRAME_NAMES_H

#include "agent/sources/source.h"

/* Before naming some. It may take a while, and calls `meanwhile` often. */
void frame_names_prepare(enum harvest_kind kind, void (*meanwhile)(void));

/* Rewrites addresses as they travel, and returns how many remain. Frames with no name are one. */
size_t frame_names_translate(uint64_t *addresses, size_t depth);

/* The process's rights have changed, so it keeps no address that it could not read now. */
void frame_names_review(void);

/* Host thread. The parent may have been half way through reading. */
void frame_names_after_fork(void);

void frame_names_free(void);

#endif
