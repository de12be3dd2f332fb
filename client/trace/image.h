/* What is in another process's memory: its mappings, and the ELF modules among them. All of it is
 * read from memory, since the files may be replaced or out of reach. */
#ifndef CLIENT_TRACE_IMAGE_H
#define CLIENT_TRACE_IMAGE_H

#include "client/trace/process.h"
#include "common/dynamic.h"

struct image_mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    uint64_t inode;
    char permissions[sizeof "rwxp"];
    const char *path; /* as /proc shows it */
};

enum { IMAGE_MOST_SEGMENTS = 32 };

struct image_module {
    const struct image_mapping *header;
    uintptr_t end;
    uintptr_t bias;
    uintptr_t code_end;
    uintptr_t eh_frame_hdr;
    uintptr_t dynamic_address;
    struct dynamic dynamic; /* without symbols, it finds nothing */
    Elf64_Phdr segments[IMAGE_MOST_SEGMENTS];
    size_t segment_count;
};

/* It points into itself, so it must not move. */
struct image {
    int fd; /* the memory of one program: after an exec it reads as empty */
    struct memory memory;
    uint8_t block[MEMORY_BLOCK];
    struct buffer maps;
    ARRAY(struct image_mapping) mappings; /* in order, like the next */
    ARRAY(struct image_module) modules;
};

#define IMAGE_NONE                                                                                 \
    {                                                                                              \
        .fd = -1                                                                                   \
    }

/* Replaces what the image held. It takes the permission that tracing does. False with errno set. */
bool image_read(struct image *image, const struct process *process);
void image_free(struct image *image);

/* Empties a window, or opens another on the same memory. `block` has MEMORY_BLOCK bytes. */
void image_open_window(const struct image *image, struct memory *window, uint8_t *block);

bool image_load(const struct image *image, void *to, uintptr_t from, size_t size);
bool image_store(const struct image *image, uintptr_t to, const void *from, size_t size);

const struct image_mapping *image_mapping_at(const struct image *image, uintptr_t address);

/* The module whose code has that address, or NULL. */
const struct image_module *image_code_at(const struct image *image, uintptr_t address);

/* The address of what a module defines under that name, or 0. `module` may be NULL. */
uintptr_t image_symbol(const struct image_module *module, const char *name);

/* Room for that much code between a module's last instruction and the end of its page, or 0. */
uintptr_t image_spare_code(const struct image *image, const struct image_module *module,
                           size_t size);

#endif
