/* Reads a loaded module's dynamic section and symbols, trusting none of its bytes. Safe wherever
 * its struct memory is. */
#ifndef COMMON_DYNAMIC_H
#define COMMON_DYNAMIC_H

#include <elf.h>

#include "common/unwind/memory.h"

struct relocations {
    uintptr_t start;
    uint64_t count;
};

struct dynamic {
    struct memory *memory; /* borrowed */
    uintptr_t bias;
    uintptr_t symbols; /* an address or 0, like the next four */
    uintptr_t texts;
    uintptr_t versions;
    uintptr_t gnu_hash;
    uintptr_t hash;
    uint64_t texts_size;
    uint64_t soname;                   /* an offset in `texts`, or 0 */
    struct relocations relocations[2]; /* those that name a symbol: of data, and of the PLT */
};

/* `address` is the dynamic section's. False if the module has no symbols. */
bool dynamic_read(struct dynamic *dynamic, struct memory *memory, uintptr_t bias,
                  uintptr_t address);

/* The text at that offset, cut to fit. */
void dynamic_text(const struct dynamic *dynamic, uint64_t offset, char *text, size_t capacity);
bool dynamic_text_is(const struct dynamic *dynamic, uint64_t offset, const char *text);

/* Whether it is one of the libraries that glibc's functions are spread over. */
bool dynamic_is_glibc(const struct dynamic *dynamic);

uint32_t dynamic_symbol_count(const struct dynamic *dynamic);

/* Zeros where it cannot be read. */
void dynamic_symbol(const struct dynamic *dynamic, uint32_t index, Elf64_Sym *symbol);

/* The index of the next definition of a name, of any version, or 0. Begin with `after` as 0. */
uint32_t dynamic_find_next(const struct dynamic *dynamic, const char *name, uint32_t after);

/* The definition that a new program would be linked to. */
bool dynamic_find(const struct dynamic *dynamic, const char *name, Elf64_Sym *symbol);

#endif
