/* Calls _dl_find_object where glibc has it. loader.h says where each function runs. */
#include "agent/unwind/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

typedef int object_finder(uintptr_t address, struct loaded_object *found);

static object_finder *find_object;
static object_finder *_Atomic unhooked;

#ifdef AGENT_STATIC
/* A static program has no dlsym that could find it. */
extern object_finder linked_find_object __asm__("_dl_find_object") __attribute__((weak));

void loader_init(void)
{
    find_object = linked_find_object;
}
#else
/* Even a weak reference would record the symbol's version, and an older glibc would then refuse to
 * start the program. */
void loader_init(void)
{
    int saved_errno = errno;
    find_object = __extension__(object_finder *) dlsym(RTLD_DEFAULT, "_dl_find_object");
    if (!find_object)
        dlerror();
    errno = saved_errno;
}
#endif

bool loader_answers(void)
{
    return find_object != NULL;
}

uintptr_t loader_function(void)
{
    return (uintptr_t)find_object;
}

void loader_call_instead(uintptr_t original)
{
    unhooked = (object_finder *)original;
}

bool loader_find(uintptr_t address, struct loaded_object *found)
{
    object_finder *find = unhooked ? unhooked : find_object;
    return find && find(address, found) == 0;
}
