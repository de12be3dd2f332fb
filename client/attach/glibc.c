/* Finds glibc in another process, by its dynamic symbols. */
#include "client/attach/glibc.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "client/trace/stub.h"
#include "lib/base/cleanup.h"

#define LOADER_GLOBALS "_rtld_global"
#define CALLED_BY_LIBC 0x80000000U

enum { MOST_NAMESPACES = 16, MUTEX_TYPE_BITS = 127, MAX_GLOBALS_SIZE = 16 << 10 };
enum { MAX_TEXTS_SIZE = 1 << 20 };

static bool is_named(const struct image_module *module, const char *soname)
{
    return module && dynamic_text_is(&module->dynamic, module->dynamic.soname, soname);
}

static const struct image_module *module_of_link(const struct image *image,
                                                 const struct link_map *link)
{
    ARRAY_EACH (module, &image->modules)
        if (module->dynamic_address == (uintptr_t)link->l_ld)
            return module;
    return NULL;
}

/* dlmopen loads further copies, so take those on the first namespace's list, which the loader's
 * globals begin with. */
static void find_libraries(struct glibc *glibc, const struct image *image)
{
    struct link_map link = {0};
    image_load(image, &link.l_next, image_symbol(glibc->loader, LOADER_GLOBALS), sizeof(void *));
    for (size_t left = image->modules.count;
         left && link.l_next && image_load(image, &link, (uintptr_t)link.l_next, sizeof link);
         left--) {
        const struct image_module *module = module_of_link(image, &link);
        if (!glibc->libc && is_named(module, "libc.so.6"))
            glibc->libc = module;
        if (!glibc->threads && is_named(module, "libpthread.so.0"))
            glibc->threads = module;
    }
}

static bool is_recursive(const pthread_mutex_t *mutex)
{
    return (mutex->__data.__kind & MUTEX_TYPE_BITS) == PTHREAD_MUTEX_RECURSIVE;
}

/* Their place differs with the version, but they always follow the number of namespaces. */
static void find_locks(struct glibc *glibc, const struct image *image)
{
    struct {
        size_t namespaces;
        pthread_mutex_t load, list;
    } found;
    char globals[MAX_GLOBALS_SIZE];
    Elf64_Sym symbol;
    if (!dynamic_find(&glibc->loader->dynamic, LOADER_GLOBALS, &symbol) ||
        symbol.st_size > sizeof globals)
        return;
    uintptr_t start = glibc->loader->bias + symbol.st_value;
    size_t size = image_load(image, globals, start, symbol.st_size) ? symbol.st_size : 0;
    for (size_t at = 0; at + sizeof found <= size && !glibc->load_lock; at += sizeof(size_t)) {
        memcpy(&found, globals + at, sizeof found);
        if (found.namespaces - 1 < MOST_NAMESPACES && is_recursive(&found.load) &&
            is_recursive(&found.list)) {
            glibc->load_lock = start + at + sizeof found.namespaces;
            glibc->list_lock = glibc->load_lock + sizeof found.load;
        }
    }
}

static uintptr_t find_function(const struct glibc *glibc, const char *name)
{
    uintptr_t address = image_symbol(glibc->threads, name);
    return address ? address : image_symbol(glibc->libc, name);
}

/* Before 2.34, dlopen is in a library that may not be loaded, and libc has one for itself. */
static void find_dlopen(struct glibc *glibc)
{
    glibc->dlopen = image_symbol(glibc->libc, "dlopen");
    glibc->dlopen_flags = RTLD_NOW | (glibc->dlopen ? 0 : CALLED_BY_LIBC);
    if (!glibc->dlopen)
        glibc->dlopen = image_symbol(glibc->libc, "__libc_dlopen_mode");
    uintptr_t error_number = image_symbol(glibc->libc, "errno");
    uintptr_t error_text = image_symbol(glibc->libc, "__libc_dlerror_result");
    if (error_number && error_text)
        glibc->dlerror_distance = (int64_t)(error_text - error_number);
    glibc->dlerror = image_symbol(glibc->libc, "dlerror");
}

static uintptr_t find_room_for_stub(const struct glibc *glibc, const struct image *image)
{
    uintptr_t room = image_spare_code(image, glibc->loader, stub_size());
    if (!room)
        room = image_spare_code(image, glibc->libc, stub_size());
    ARRAY_EACH (module, &image->modules)
        if (!room && is_named(module, "linux-vdso.so.1"))
            room = image_spare_code(image, module, stub_size());
    return room;
}

bool glibc_find(struct glibc *glibc, const struct image *image)
{
    *glibc = (struct glibc){0};
    ARRAY_EACH (module, &image->modules)
        if (!glibc->loader && image_symbol(module, LOADER_GLOBALS))
            glibc->loader = module;
    if (!glibc->loader)
        return false;
    find_libraries(glibc, image);
    if (!glibc->libc)
        return false;
    find_locks(glibc, image);
    find_dlopen(glibc);
    glibc->stub = find_room_for_stub(glibc, image);
    glibc->errno_location = image_symbol(glibc->libc, "__errno_location");
    glibc->timed_lock = find_function(glibc, "pthread_mutex_timedlock");
    glibc->unlock = find_function(glibc, "pthread_mutex_unlock");
    glibc->lock_streams = image_symbol(glibc->libc, "_IO_list_lock");
    glibc->unlock_streams = image_symbol(glibc->libc, "_IO_list_unlock");
    glibc->loader_state =
        image_symbol(glibc->loader, "_r_debug") + offsetof(struct r_debug, r_state);
    return glibc->stub && glibc->dlopen && glibc->errno_location && glibc->load_lock;
}

int glibc_newest_version(const char *texts, size_t size)
{
    static const char prefix[] = "GLIBC_2.";
    int newest = 0;
    for (const char *text = texts, *end; (end = memchr(text, 0, size - (size_t)(text - texts)));
         text = end + 1) {
        int minor = strncmp(text, prefix, strlen(prefix))
                        ? 0
                        : (int)strtol(text + strlen(prefix), NULL, 10);
        newest = minor > newest ? minor : newest;
    }
    return newest;
}

int glibc_version(const struct glibc *glibc, const struct image *image)
{
    const struct dynamic *libc = &glibc->libc->dynamic;
    AUTO_FREE char *texts = libc->texts_size <= MAX_TEXTS_SIZE ? malloc(libc->texts_size) : NULL;
    return texts && image_load(image, texts, libc->texts, libc->texts_size)
               ? glibc_newest_version(texts, libc->texts_size)
               : 0;
}
