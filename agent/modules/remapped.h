/* Code of a module that the program has mapped a second time, as V8 does with its built-in
 * functions. The loader does not know of it. Only the sender uses this, but for the first call. */
#ifndef AGENT_MODULES_REMAPPED_H
#define AGENT_MODULES_REMAPPED_H

#include "agent/base/sys.h"

/* Host thread, as a stream begins. */
void remapped_start(void);

/* Call before translating samples. */
void remapped_begin_round(void);

/* The address as it travels, or 0 if it is in no such code. */
uint64_t remapped_address(uintptr_t address);

#endif
