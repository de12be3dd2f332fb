/* Parses a process's mappings, and the ELF headers that they hold. */
#include "client/trace/image.h"

#include <fcntl.h>

#include "common/unwind/bytes.h"
#include "lib/base/cleanup.h"

enum { MAX_MODULES = 16384, CODE_ALIGNMENT = 16 };

bool image_load(const struct image *image, void *to, uintptr_t from, size_t size)
{
    return pread(image->fd, to, size, (off_t)from) == (ssize_t)size;
}

bool image_store(const struct image *image, uintptr_t to, const void *from, size_t size)
{
    return pwrite(image->fd, from, size, (off_t)to) == (ssize_t)size;
}

bool memory_fetch(struct memory *memory, uintptr_t block)
{
    return pread(memory->source, memory->copy, MEMORY_BLOCK, (off_t)block) == MEMORY_BLOCK;
}

void bytes_copy(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
}

void bytes_zero(void *to, size_t size)
{
    memset(to, 0, size);
}

void image_open_window(const struct image *image, struct memory *window, uint8_t *block)
{
    *window = (struct memory){.source = image->fd};
    window->copy = block;
}

static char *next_word(char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static struct image_mapping parse_mapping(char *line)
{
    char *permissions = next_word(line), *offset = next_word(permissions);
    char *inode = next_word(next_word(offset)), *dash;
    struct image_mapping mapping = {.start = strtoull(line, &dash, 16),
                                    .offset = strtoull(offset, NULL, 16),
                                    .inode = strtoull(inode, NULL, 10),
                                    .path = next_word(inode)};
    mapping.end = strtoull(dash + (*dash == '-'), NULL, 16);
    memcpy(mapping.permissions, permissions, strnlen(permissions, sizeof mapping.permissions - 1));
    return mapping;
}

static int compare_to_mapping(const void *key, const void *item)
{
    const struct image_mapping *mapping = item;
    uintptr_t address = *(const uintptr_t *)key;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const struct image_mapping *image_mapping_at(const struct image *image, uintptr_t address)
{
    return image->mappings.count ? bsearch(&address, image->mappings.items, image->mappings.count,
                                           sizeof *image->mappings.items, compare_to_mapping)
                                 : NULL;
}

static int compare_to_module(const void *key, const void *item)
{
    const struct image_module *module = item;
    uintptr_t address = *(const uintptr_t *)key;
    return address < module->header->start ? -1 : address >= module->code_end;
}

const struct image_module *image_code_at(const struct image *image, uintptr_t address)
{
    return image->modules.count ? bsearch(&address, image->modules.items, image->modules.count,
                                          sizeof *image->modules.items, compare_to_module)
                                : NULL;
}

static bool is_code(const struct image *image, uintptr_t address)
{
    const struct image_mapping *mapping = image_mapping_at(image, address);
    return mapping && mapping->permissions[2] == 'x';
}

static bool read_segments(const struct image *image, struct image_module *module)
{
    Elf64_Ehdr file;
    uintptr_t header = module->header->start;
    if (!image_load(image, &file, header, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64 ||
        file.e_machine != arch_elf_machine || file.e_phnum > LENGTH_OF(module->segments))
        return false;
    module->segment_count = file.e_phnum;
    return image_load(image, module->segments, header + file.e_phoff,
                      file.e_phnum * sizeof *module->segments);
}

static void measure(struct image_module *module)
{
    const Elf64_Phdr *first = module->segments, *last = first + module->segment_count;
    for (const Elf64_Phdr *segment = last; segment-- > first;)
        if (segment->p_type == PT_LOAD)
            module->bias = module->header->start + segment->p_offset - segment->p_vaddr;
    for (const Elf64_Phdr *segment = first; segment < last; segment++) {
        uintptr_t start = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            module->eh_frame_hdr = start;
        if (segment->p_type == PT_DYNAMIC)
            module->dynamic_address = start;
        if (segment->p_type == PT_LOAD)
            module->end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            module->code_end = module->end;
    }
}

/* Reading a device's mapping could have effects, and those are shared. */
static bool may_be_header(const struct image_mapping *mapping)
{
    return !mapping->offset && mapping->permissions[0] == 'r' && mapping->permissions[3] == 'p' &&
           (mapping->path[0] == '/' || !strcmp(mapping->path, "[vdso]"));
}

static bool find_modules(struct image *image)
{
    uintptr_t previous_end = 0;
    ARRAY_EACH (mapping, &image->mappings) {
        struct image_module module = {.header = mapping};
        /* On aarch64 the vDSO lies in the gap between the loader's code and its data. */
        bool is_inside_another = mapping->start < previous_end && mapping->path[0] != '[';
        if (is_inside_another || !may_be_header(mapping) || !read_segments(image, &module))
            continue;
        measure(&module);
        /* A file that is only being read has no executable part. */
        if (module.end <= mapping->start || !is_code(image, module.code_end - 1) ||
            image->modules.count == MAX_MODULES)
            continue;
        dynamic_read(&module.dynamic, &image->memory, module.bias, module.dynamic_address);
        if (!ARRAY_PUSH(&image->modules, module))
            return false;
        previous_end = module.end > previous_end ? module.end : previous_end;
    }
    return true;
}

bool image_read(struct image *image, const struct process *process)
{
    image_free(image);
    image->fd = openat(process->view, "mem", O_RDWR | O_CLOEXEC);
    image_open_window(image, &image->memory, image->block);
    if (image->fd < 0 || !process_read_file(process->view, &image->maps, "maps"))
        return false;
    for (char *rest = image->maps.data, *line; (line = strsep(&rest, "\n")) && *line;)
        if (!ARRAY_PUSH(&image->mappings, parse_mapping(line)))
            return false;
    return find_modules(image);
}

void image_free(struct image *image)
{
    cleanup_close(&image->fd);
    buffer_free(&image->maps);
    ARRAY_FREE(&image->mappings);
    ARRAY_FREE(&image->modules);
    *image = (struct image)IMAGE_NONE;
}

uintptr_t image_symbol(const struct image_module *module, const char *name)
{
    Elf64_Sym symbol;
    return module && dynamic_find(&module->dynamic, name, &symbol) ? module->bias + symbol.st_value
                                                                   : 0;
}

uintptr_t image_spare_code(const struct image *image, const struct image_module *module,
                           size_t size)
{
    uintptr_t start = (module->code_end + CODE_ALIGNMENT - 1) & -(uintptr_t)CODE_ALIGNMENT;
    uintptr_t last = module->code_end - 1;
    const struct image_mapping *mapping = image_mapping_at(image, last);
    bool fits = (start + size - 1) / MEMORY_BLOCK == last / MEMORY_BLOCK;
    return fits && mapping && mapping->permissions[3] == 'p' ? start : 0;
}
