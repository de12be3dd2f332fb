/* Reads a module's headers from memory, and finds its files. Runs in the sender.
 * Memory is read through the kernel, since the host may unmap it at any moment. */
#include "agent/modules/module.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "agent/base/text.h"
#include "agent/base/vector.h"
#include "common/build_id.h"

enum { MOST_SECTIONS = 4096, MOST_SECTION_NAME_BYTES = 1 << 20 };

static size_t segment_bytes(const struct elf_headers *headers)
{
    return headers->file.e_phnum * sizeof(Elf64_Phdr);
}

bool module_read_headers(uintptr_t header, struct elf_headers *headers)
{
    const Elf64_Ehdr *file = &headers->file;
    return sys_peek(&headers->file, header, sizeof *file) &&
           bytes_equal(file->e_ident, ELFMAG, SELFMAG) && file->e_ident[EI_CLASS] == ELFCLASS64 &&
           file->e_phentsize == sizeof(Elf64_Phdr) && file->e_phnum <= MOST_SEGMENTS &&
           sys_peek(headers->segments, header + file->e_phoff, segment_bytes(headers));
}

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
    return sys_call(SYS_pread64, fd, to, size, offset) == (long)size;
}

static void find_build_id(struct module *module, const Elf64_Phdr *segment)
{
    _Alignas(Elf64_Nhdr) char notes[BUILD_ID_MOST_NOTE_BYTES];
    size_t size = LESSER(segment->p_filesz, sizeof notes);
    if (sys_peek(notes, module->bias + segment->p_vaddr, size))
        build_id_find(&module->wire, notes, size, segment->p_align);
}

void module_measure(struct module *module, const struct elf_headers *headers)
{
    module->start = module->text_start = UINTPTR_MAX;
    module->entry = module->bias + headers->file.e_entry;
    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        uintptr_t start = module->bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_NOTE)
            find_build_id(module, segment);
        if (segment->p_type == PT_GNU_EH_FRAME)
            module->eh_frame_hdr = start;
        if (segment->p_type != PT_LOAD)
            continue;
        module->start = LESSER(module->start, start);
        module->end = GREATER(module->end, end);
        if (segment->p_flags & PF_X) {
            module->text_start = LESSER(module->text_start, start);
            module->text_end = GREATER(module->text_end, end);
        }
    }
}

static bool file_matches(int fd, uint64_t offset, uintptr_t address, size_t size)
{
    char on_disk[BUILD_ID_MOST_NOTE_BYTES], in_memory[BUILD_ID_MOST_NOTE_BYTES];
    size = LESSER(size, sizeof on_disk);
    return read_at(fd, on_disk, size, offset) && sys_peek(in_memory, address, size) &&
           bytes_equal(on_disk, in_memory, size);
}

/* By content, since on overlayfs and btrfs a mapping's device and inode differ from the file's. */
static bool is_mapped_file(const struct module *module, const struct elf_headers *headers, int fd)
{
    if (!file_matches(fd, 0, module->header, headers->file.e_phoff + segment_bytes(headers)))
        return false;
    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type == PT_NOTE &&
            !file_matches(fd, segment->p_offset, module->bias + segment->p_vaddr,
                          segment->p_filesz))
            return false;
    }
    return true;
}

/* The places where gdb looks. The daemon checks that the file belongs to the module. */
static int open_debug_file(const char *module_path, const char *name)
{
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    static char path[PATH_MAX];
    if (!*name || text_base_name(name) != name)
        return -1;
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        struct text text = TEXT_IN(path);
        text_add(&text, places[i][0]);
        text_add_part(&text, module_path, (size_t)(text_base_name(module_path) - module_path));
        text_add(&text, places[i][1]);
        text_add(&text, name);
        int fd = text_equal(path, module_path) ? -1 : sys_open(AT_FDCWD, path);
        if (fd >= 0)
            return fd;
    }
    return -1;
}

static void note_section(struct module *module, const Elf64_Shdr *section, const char *name)
{
    if (text_equal(name, ".gnu_debuglink") && module->debug_file < 0) {
        char link[NAME_MAX + 1];
        bytes_zero(link, sizeof link);
        size_t size = LESSER(section->sh_size, sizeof link - 1);
        if (read_at(module->file, link, size, section->sh_offset))
            module->debug_file = open_debug_file(module->path, link);
    }
    uintptr_t start = module->bias + section->sh_addr;
    if (text_equal(name, "__patchable_function_entries") && (section->sh_flags & SHF_ALLOC) &&
        start >= module->start && start <= module->end && section->sh_size <= module->end - start) {
        module->patchable_entries = (const uintptr_t *)start;
        module->patchable_entry_count = section->sh_size / sizeof(uintptr_t);
        module->wire.flags |= WIRE_MODULE_PATCHABLE;
    }
}

static void read_sections(struct module *module, const Elf64_Ehdr *file, struct vector *space)
{
    size_t table_size = file->e_shnum * sizeof(Elf64_Shdr);
    if (file->e_shnum > MOST_SECTIONS || file->e_shstrndx >= file->e_shnum ||
        !vector_extend(space, table_size) ||
        !read_at(module->file, space->bytes, table_size, file->e_shoff))
        return;
    Elf64_Shdr strings = ((const Elf64_Shdr *)(void *)space->bytes)[file->e_shstrndx];
    char *names =
        strings.sh_size < MOST_SECTION_NAME_BYTES ? vector_extend(space, strings.sh_size + 1) : 0;
    if (!names || !read_at(module->file, names, strings.sh_size, strings.sh_offset))
        return;
    const Elf64_Shdr *sections = (const void *)space->bytes;
    for (size_t i = 0; i < file->e_shnum; i++)
        if (sections[i].sh_name < strings.sh_size)
            note_section(module, &sections[i], names + sections[i].sh_name);
}

void module_open(struct module *module, const struct elf_headers *headers, const char *paths[])
{
    for (; *paths && module->file < 0; paths++) {
        struct stat status = {0};
        int fd = sys_open(AT_FDCWD, *paths);
        if (fd < 0 || sys_call(SYS_fstat, fd, &status) < 0 || !S_ISREG(status.st_mode) ||
            !is_mapped_file(module, headers, fd)) {
            sys_close(fd);
            continue;
        }
        module->file = fd;
        module->wire.device = status.st_dev;
        module->wire.inode = status.st_ino;
        module->wire.file_size = (uint64_t)status.st_size;
        module->wire.modified_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;

        struct vector space = {0};
        read_sections(module, &headers->file, &space);
        vector_free(&space);
    }
}

void module_close(struct module *module)
{
    sys_close(module->file);
    sys_close(module->debug_file);
    module->file = module->debug_file = -1;
}
