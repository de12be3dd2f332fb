/* Opens ELF files with libelf, and finds their parts. */
#include "lib/symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <zlib.h>

#include "lib/base/cleanup.h"

/* Real files have about a dozen. The bound keeps look-ups quick in a crafted one. */
enum { MAX_SEGMENTS = 256 };

static Elf *only_if_elf(Elf *elf)
{
    GElf_Ehdr header;
    if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
        elf_file_close(&elf);
    return elf;
}

Elf *elf_file_open(int fd)
{
    elf_version(EV_CURRENT);
    return fd < 0 ? NULL : only_if_elf(elf_begin(fd, ELF_C_READ_MMAP, NULL));
}

Elf *elf_file_from_memory(char *image, size_t size)
{
    elf_version(EV_CURRENT);
    return only_if_elf(elf_memory(image, size));
}

void elf_file_close(Elf **elf)
{
    elf_end(TAKE(*elf));
}

bool section_next(struct section *section)
{
    size_t names;
    if (!section->elf || elf_getshdrstrndx(section->elf, &names) != 0)
        return false;
    while ((section->handle = elf_nextscn(section->elf, section->handle))) {
        if (!gelf_getshdr(section->handle, &section->header))
            continue;
        const char *name = elf_strptr(section->elf, names, section->header.sh_name);
        section->name = name ? name : "";
        return true;
    }
    return false;
}

bool section_find(struct section *section, Elf *elf, const char *name)
{
    for (*section = (struct section){.elf = elf}; section_next(section);)
        if (section->header.sh_type != SHT_NOBITS && !strcmp(section->name, name))
            return true;
    return false;
}

const uint8_t *section_bytes(const struct section *section, size_t *size)
{
    const Elf_Data *data = elf_rawdata(section->handle, NULL);
    *size = data && data->d_buf ? data->d_size : 0;
    return *size ? data->d_buf : NULL;
}

bool elf_file_segment(Elf *elf, uint32_t type, size_t index, GElf_Phdr *segment)
{
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == type && index-- == 0)
            return true;
    return false;
}

static const uint8_t *bytes_at_offset(Elf *elf, uint64_t offset, uint64_t size)
{
    size_t file_size;
    const char *file = elf_rawfile(elf, &file_size);
    if (!file || offset > file_size || size > file_size - offset)
        return NULL;
    return (const uint8_t *)file + offset;
}

const uint8_t *elf_file_bytes_at(Elf *elf, uint64_t address, uint64_t size)
{
    GElf_Phdr segment;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && offset < segment.p_filesz &&
            size <= segment.p_filesz - offset)
            return bytes_at_offset(elf, segment.p_offset + offset, size);
    }
    return NULL;
}

/* Finds the next entry of a kind, from `*position` on. */
static bool next_dynamic(const struct section *dynamic, int64_t tag, int *position, uint64_t *value)
{
    Elf_Data *data = elf_getdata(dynamic->handle, NULL);
    GElf_Dyn entry;
    while (data && gelf_getdyn(data, (*position)++, &entry) && entry.d_tag != DT_NULL) {
        *value = entry.d_un.d_val;
        if (entry.d_tag == tag)
            return true;
    }
    return false;
}

bool elf_file_has_dynamic_text(Elf *elf, int64_t tag, const char *prefix)
{
    struct section dynamic;
    if (!section_find(&dynamic, elf, ".dynamic"))
        return false;
    uint64_t value;
    for (int position = 0; next_dynamic(&dynamic, tag, &position, &value);) {
        const char *text = elf_strptr(elf, dynamic.header.sh_link, value);
        if (text && !strncmp(text, prefix, strlen(prefix)))
            return true;
    }
    return false;
}

uint64_t elf_file_entry(Elf *elf)
{
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) && header.e_entry)
        return header.e_entry;
    struct section dynamic;
    uint64_t value;
    return section_find(&dynamic, elf, ".dynamic") &&
                   next_dynamic(&dynamic, DT_INIT, &(int){0}, &value)
               ? value
               : 0;
}

void build_id_to_text(const void *bytes, size_t size, char text[BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    for (size_t i = 0; i < size && i < WIRE_MAX_BUILD_ID; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
}

void elf_file_build_id(Elf *elf, char text[BUILD_ID_TEXT_SIZE])
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    build_id_to_text(bytes, size > 0 ? (size_t)size : 0, text);
}

const char *elf_file_shared_debug(Elf *elf, char build_id[BUILD_ID_TEXT_SIZE])
{
    struct section section;
    size_t size = 0;
    const uint8_t *bytes =
        section_find(&section, elf, ".gnu_debugaltlink") ? section_bytes(&section, &size) : NULL;
    const uint8_t *end = bytes ? memchr(bytes, '\0', size) : NULL;
    if (!end)
        return NULL;
    build_id_to_text(end + 1, size - (size_t)(end + 1 - bytes), build_id);
    return (const char *)bytes;
}

bool elf_file_is_go(Elf *elf)
{
    struct section section;
    return section_find(&section, elf, ".go.buildinfo") ||
           section_find(&section, elf, ".gopclntab");
}

bool elf_file_has_dwarf(Elf *elf)
{
    struct section section;
    return section_find(&section, elf, ".debug_line") ||
           section_find(&section, elf, ".zdebug_line");
}

/* Small sections are left as they are, so look for one that is not. */
bool elf_file_can_unpack_dwarf(Elf *elf)
{
    GElf_Chdr compression;
    for (struct section section = {.elf = elf}; section_next(&section);)
        if ((section.header.sh_flags & SHF_COMPRESSED) && !strncmp(section.name, ".debug_", 7) &&
            gelf_getchdr(section.handle, &compression) && compression.ch_type != ELFCOMPRESS_ZLIB)
            return elf_compress(section.handle, 0, 0) >= 0;
    return true;
}

unsigned elf_file_machine(Elf *elf)
{
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE;
}

bool elf_file_is_debug_of(Elf *debug, Elf *code)
{
    char code_id[BUILD_ID_TEXT_SIZE], debug_id[BUILD_ID_TEXT_SIZE];
    elf_file_build_id(code, code_id);
    elf_file_build_id(debug, debug_id);
    if (code_id[0] && debug_id[0])
        return !strcmp(code_id, debug_id);

    GElf_Word checksum;
    size_t size;
    const char *bytes = elf_rawfile(debug, &size);
    return bytes && dwelf_elf_gnu_debuglink(code, &checksum) &&
           crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static void consider_debug_file(struct elf_module *module, int fd)
{
    AUTO_ELF Elf *debug = elf_file_has_dwarf(module->debug) ? NULL : elf_file_open(fd);
    if (debug && !elf_file_is_debug_of(debug, module->code)) {
        module->stale_debug = true;
    } else if (debug) {
        elf_file_close(&module->debug);
        module->debug = TAKE(debug);
    }
}

bool elf_module_open(struct elf_module *module, const struct module_files *files,
                     struct error *error)
{
    int code = files->fds[MODULE_CODE];
    module->code = elf_file_open(code >= 0 ? code : files->fds[MODULE_SYSTEM_DEBUG]);
    if (!module->code)
        return error_set(error, ERROR_BAD_FILE, "it is not an ELF file");
    if (code >= 0) {
        consider_debug_file(module, files->fds[MODULE_LINKED_DEBUG]);
        consider_debug_file(module, files->fds[MODULE_SYSTEM_DEBUG]);
    }
    if (elf_file_has_dwarf(module->code))
        module->dwarf = module->code;
    else if (elf_file_has_dwarf(module->debug))
        module->dwarf = module->debug;
    return true;
}

void elf_module_close(struct elf_module *module)
{
    elf_file_close(&module->code);
    elf_file_close(&module->debug);
    module->dwarf = NULL;
}
