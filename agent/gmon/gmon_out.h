/* The gmon.out that a -pg program writes at its exit, daemon or not. */
#ifndef AGENT_GMON_GMON_OUT_H
#define AGENT_GMON_GMON_OUT_H

#include "agent/base/sys.h"

/* Set by the start-up code of a -pg executable, unless GPROFD_GMON=0. */
extern _Atomic bool gmon_wanted;

/* Sender. These take addresses as they travel, and keep those of the executable. */
void gmon_add_time(uint64_t leaf, int64_t ns);
void gmon_add_arc(uint64_t caller, uint64_t callee, uint64_t count);
void gmon_add_block(uint64_t block, uint64_t count);

/* Sender. Returns 0 or -errno; ENOMEM means that the file lacks something. */
int gmon_save(const char *path);

/* At the start of a stream, and at its end. */
void gmon_forget(void);
void gmon_free(void);

#endif
