/* Addresses for code that is in no file, and the names that they stand for. Only the sender uses
 * this.
 *
 * Such an address is a digest of its function's name, in a module that each kind has to itself. So
 * it says nothing of where the code lies, and is the same in every process. A batch carries the
 * names of the addresses in it. */
#ifndef AGENT_MODULES_NAMES_H
#define AGENT_MODULES_NAMES_H

#include "agent/base/sys.h"
#include "wire.h"

/* A kind other than ELF is its module's id, and files are numbered after those. */
enum { FIRST_FILE_MODULE = MODULE_KIND_COUNT };

static inline bool names_is_address(uint64_t address)
{
    return WIRE_ADDRESS_MODULE(address) && WIRE_ADDRESS_MODULE(address) < FIRST_FILE_MODULE;
}

/* Starts a stream's names, forgetting a parent's. */
void names_start(void);
void names_free(void);

/* The address of a name, which is not kept. */
uint64_t names_address(enum module_kind kind, const char *name);

/* The same, but it is kept, for as long as it is among the last several thousand to be used.
 * WIRE_MARKER_UNKNOWN when out of memory. */
uint64_t names_add(enum module_kind kind, const char *name);

/* Never 0. A name that was added is kept at least until this changes. */
extern uint64_t names_era;

/* NULL if it is not kept. Good until the next call of anything here. */
const char *names_find(uint64_t address);

/* An address that no name or other process has, for code whose name may be learnt later. */
uint64_t names_reserve(enum module_kind kind);

/* Keeps the name of the second for the first, which was reserved. */
void names_copy(uint64_t reserved, uint64_t named);

#endif
