/* Reads a module's notes and dynamic names for signs of its runtime. Runs in the sender. */
#include "agent/patch/runtimes.h"

#include "agent/base/text.h"
#include "agent/base/vector.h"
#include "common/code/runtime_signs.h"

enum { MOST_NAME_BYTES = 256 << 20, MOST_NOTE_BYTES = 4096 };

/* `copy` ends with a NUL of its own. */
static bool copy_from(struct vector *copy, uintptr_t address, size_t size)
{
    copy->size = 0;
    return vector_extend(copy, size + 1) && sys_peek(copy->bytes, address, size);
}

static uint64_t dynamic_value(const struct vector *dynamic, int64_t tag)
{
    const Elf64_Dyn *entries = (const void *)dynamic->bytes;
    for (size_t i = 0; i < dynamic->size / sizeof *entries && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == tag)
            return entries[i].d_un.d_val;
    return 0;
}

static enum obstacle check_names(const struct module *module, struct vector *copy,
                                 struct runtime *runtime)
{
    uint64_t names = dynamic_value(copy, DT_STRTAB), size = dynamic_value(copy, DT_STRSZ);
    uint64_t own_name = dynamic_value(copy, DT_SONAME);
    if (names < module->start) /* the loader has not relocated it */
        names += module->bias;
    if (size > MOST_NAME_BYTES || own_name > size || !copy_from(copy, names, size))
        return OBSTACLE_NO_MEMORY;
    for (const char *name = copy->bytes; name < copy->bytes + size; name += text_length(name) + 1)
        runtime->may_switch_stacks |=
            text_equal(name, "swapcontext") || text_equal(name, "setcontext");
    enum obstacle obstacle = signs_in_names(copy->bytes, size, own_name);
    runtime->is_built_with_pg = !obstacle && signs_of_pg(copy->bytes, size);
    return obstacle;
}

struct runtime runtime_of(const struct module *module)
{
    static struct elf_headers headers;
    struct vector copy = {0};
    struct runtime runtime = {module->wire.image_size ? OBSTACLE_RUNTIME : OBSTACLE_NONE, 0, 0};
    if (!module_read_headers(module->header, &headers))
        runtime.obstacle = OBSTACLE_LOADING;
    for (size_t i = 0; i < headers.file.e_phnum && !runtime.obstacle; i++) {
        const Elf64_Phdr *segment = &headers.segments[i];
        size_t size = LESSER(segment->p_filesz, MOST_NOTE_BYTES);
        if ((segment->p_type != PT_NOTE && segment->p_type != PT_DYNAMIC) ||
            !copy_from(&copy, module->bias + segment->p_vaddr, size))
            continue;
        runtime.obstacle = segment->p_type == PT_NOTE ? signs_in_notes(copy.bytes, size)
                                                      : check_names(module, &copy, &runtime);
    }
    vector_free(&copy);
    return runtime;
}
