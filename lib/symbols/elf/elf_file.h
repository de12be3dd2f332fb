/* An open ELF file, and the look-ups that every reader of one needs. */
#ifndef LIB_SYMBOLS_ELF_ELF_FILE_H
#define LIB_SYMBOLS_ELF_ELF_FILE_H

#include <gelf.h>

#include "lib/base/array.h"
#include "lib/base/buffer.h"
#include "lib/symbols/elf/module_files.h"
#include "wire.h"

enum { BUILD_ID_TEXT_SIZE = 2 * WIRE_MAX_BUILD_ID + 1 };

#define AUTO_ELF __attribute__((cleanup(elf_file_close)))

/* NULL unless the descriptor or image is an ELF file. It must outlive the result. */
Elf *elf_file_open(int fd);
Elf *elf_file_from_memory(char *image, size_t size);
void elf_file_close(Elf **elf);

/* A cursor over a file's sections. Start with {.elf = elf}, where `elf` may be NULL. */
struct section {
    Elf *elf;
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
};

bool section_next(struct section *section);

/* Finds a section that has contents in the file. */
bool section_find(struct section *section, Elf *elf, const char *name);

/* Its bytes as they are in the file. NULL, with a size of 0, when it has none. */
const uint8_t *section_bytes(const struct section *section, size_t *size);

/* The bytes of the file that are loaded at an address, or NULL unless all `size` of them are. */
const uint8_t *elf_file_bytes_at(Elf *elf, uint64_t address, uint64_t size);

/* The `index`th program header of a type. */
bool elf_file_segment(Elf *elf, uint32_t type, size_t index, GElf_Phdr *segment);

/* Whether the dynamic section has an entry of that kind whose text starts with `prefix`. */
bool elf_file_has_dynamic_text(Elf *elf, int64_t tag, const char *prefix);

/* In hex, or "". */
void elf_file_build_id(Elf *elf, char text[BUILD_ID_TEXT_SIZE]);

/* The path in .gnu_debugaltlink, with its build id, or NULL. */
const char *elf_file_shared_debug(Elf *elf, char build_id[BUILD_ID_TEXT_SIZE]);

/* Its entry point, or for a library with none its DT_INIT, or 0. */
uint64_t elf_file_entry(Elf *elf);

bool elf_file_has_dwarf(Elf *elf);
bool elf_file_is_go(Elf *elf);

/* False if its DWARF is compressed in a way that libelf cannot undo. */
bool elf_file_can_unpack_dwarf(Elf *elf);

unsigned elf_file_machine(Elf *elf);

/* Writes at most WIRE_MAX_BUILD_ID bytes as hex. */
void build_id_to_text(const void *bytes, size_t size, char text[BUILD_ID_TEXT_SIZE]);

/* A module's files, opened and checked against each other. */
struct elf_module {
    Elf *code;  /* never NULL; the debug file stands in for one that is missing */
    Elf *debug; /* or NULL */
    Elf *dwarf; /* whichever of the two has DWARF, or NULL */
    bool stale_debug;
};

#define AUTO_ELF_MODULE __attribute__((cleanup(elf_module_close)))

/* Fills a zeroed structure; close it either way. */
bool elf_module_open(struct elf_module *module, const struct module_files *files,
                     struct error *error);
void elf_module_close(struct elf_module *module);

/* Whether `debug` was split from this very build of `code`. */
bool elf_file_is_debug_of(Elf *debug, Elf *code);

#endif
