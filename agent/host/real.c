/* Finds the definitions that the shared library's wrappers hide. Runs on host threads. */
#include <dlfcn.h>

#include "agent/host/wrap.h"

extern struct real_function __start_gprof_agent_real[] __attribute__((visibility("hidden")));
extern struct real_function __stop_gprof_agent_real[] __attribute__((visibility("hidden")));

static void *look_up(const char *name)
{
    int saved_errno = errno;
    void *address = dlsym(RTLD_NEXT, name);
    if (!address) {
        /* libc comes before us in the search order, as when we are a library's dependency. */
        void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
        address = libc ? dlsym(libc, name) : NULL;
        dlerror();
    }
    errno = saved_errno;
    return address;
}

void *real_address(struct real_function *function)
{
    if (!function->address)
        function->address = look_up(function->name);
    return function->address;
}

__attribute__((constructor)) static void look_up_all(void)
{
    for (struct real_function *function = __start_gprof_agent_real;
         function < __stop_gprof_agent_real; function++)
        real_address(function);
}
