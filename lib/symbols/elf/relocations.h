/* Walks the relocations that the loader applies. */
#ifndef LIB_SYMBOLS_ELF_RELOCATIONS_H
#define LIB_SYMBOLS_ELF_RELOCATIONS_H

#include "lib/symbols/elf/elf_file.h"

enum relocation_kind {
    RELOCATION_OTHER,
    RELOCATION_IMPORT,   /* the slot gets the address of `name` */
    RELOCATION_INDIRECT, /* it gets what the function at `target` returns */
    RELOCATION_RELATIVE, /* it gets `target` */
};

/* A cursor. Start with {.section.elf = elf}. */
struct relocation {
    enum relocation_kind kind;
    uint64_t slot;
    uint64_t target;
    const char *name;

    struct section section;
    Elf_Data *data;
    int index;
};

bool relocation_next(struct relocation *relocation);

#endif
