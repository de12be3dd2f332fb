/* One ELF file that is, or was, mapped into the process. Only the sender uses these. */
#ifndef AGENT_MODULES_MODULE_H
#define AGENT_MODULES_MODULE_H

#include <elf.h>

#include "agent/base/part.h"
#include "wire.h"

enum { MOST_SEGMENTS = 32 };

struct elf_headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[MOST_SEGMENTS];
};

struct module {
    struct module *next;
    struct wire_module wire;
    const char *path;

    /* Written before `loaded` is set, so that a fork at any moment inherits a whole module. */
    _Atomic bool loaded;
    uintptr_t header; /* where its ELF header is mapped */
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    uintptr_t entry;
    uintptr_t eh_frame_hdr;
    uint64_t mapped_inode;
    const void *link_map; /* NULL if the loader does not say */
    uintptr_t text_start; /* its executable segments */
    uintptr_t text_end;
    const uintptr_t *patchable_entries; /* the section __patchable_function_entries */
    size_t patchable_entry_count;

    int file; /* or -1, like the next */
    int debug_file;
    bool sent;      /* on this connection */
    bool inherited; /* the daemon has its files from an ancestor, so they have not been opened */
    bool withheld;  /* inherited, and not worth sending until an address in it is */
    bool mapped;
    uint64_t last_batch; /* once unloaded: the last that can refer to it */
};

/* A part outlasts its module's unloading, and a fork. */
HAS_PARTS(module);

/* False if there is no ELF header of this machine at that address. */
bool module_read_headers(uintptr_t header, struct elf_headers *headers);

/* Fills in the addresses and build id of a module whose header and bias are set. */
void module_measure(struct module *module, const struct elf_headers *headers);

/* Opens the first of `paths` (ended by NULL) that is the mapped file, with its debuglink file, and
 * notes its identity and patchable entries. Without one it keeps the identity that it has. */
void module_open(struct module *module, const struct elf_headers *headers, const char *paths[]);
void module_close(struct module *module);

#endif
