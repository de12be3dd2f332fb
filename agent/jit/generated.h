/* Names the code that a JIT compiler made, from perf's map files. No file is looked for until such
 * code has been seen. Only the sender uses this, but for the first call. */
#ifndef AGENT_JIT_GENERATED_H
#define AGENT_JIT_GENERATED_H

#include "agent/base/text.h"

/* Host thread, as a stream begins. A forked child's code may be in its ancestors' maps. */
void generated_start(void);

/* No descriptor outlasts the first, and nothing the second. */
void generated_close(void);
void generated_free(void);

/* Call before translating samples. A thorough round reads more of a map that is far ahead. */
void generated_begin_round(bool is_thorough);

/* The address as it travels, for one that is in no module. It is a reserved one while no line names
 * it, and WIRE_MARKER_UNKNOWN once too many wait for a name. */
uint64_t generated_address(uintptr_t address);

/* Passes on the names that reserved addresses have gained, until `take` is false. True if that
 * happened. */
bool generated_name_reserved(bool (*take)(uint64_t reserved, uint64_t named));

/* Appends a sentence if code has lacked a name since the last call, for a reason other than that no
 * line has it. */
bool generated_explain(struct text *sentence);

#endif
