/* Finds a module's build id among the notes of one segment. The agent and gprofctl must agree on
 * it, since it is a part of the module's identity. Safe everywhere. */
#ifndef COMMON_BUILD_ID_H
#define COMMON_BUILD_ID_H

#include <elf.h>
#include <stddef.h>

#include "wire.h"

/* How much of a segment is searched. */
enum { BUILD_ID_MOST_NOTE_BYTES = 512 };

/* `notes` is aligned as a note is. Leaves the module as it is if there is none. */
static inline void build_id_find(struct wire_module *module, const char *notes, size_t size,
                                 uint64_t alignment)
{
    const uint32_t gnu = 'G' | 'N' << 8 | 'U' << 16;
    size_t pad = alignment == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *note = (const void *)(notes + at);
        size_t value = (at + sizeof *note + note->n_namesz + pad) & ~pad;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof gnu &&
            value + note->n_descsz <= size && note->n_descsz <= WIRE_MAX_BUILD_ID &&
            *(const uint32_t *)(note + 1) == gnu) {
            module->build_id_size = note->n_descsz;
            for (size_t i = 0; i < note->n_descsz; i++)
                module->build_id[i] = (uint8_t)notes[value + i];
        }
        at = (value + note->n_descsz + pad) & ~pad;
    }
}

#endif
