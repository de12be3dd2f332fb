/* Programs that load copies of plugin.c, named by their later arguments. */
#include <dlfcn.h>

#include "scene.h"

/* The second is found only through the RUNPATH of the first. */
static void searches_by_origin(void)
{
    void *first = dlopen("$ORIGIN/plugins/first.so", RTLD_NOW);
    REQUIRE(first && !dlopen("second.so", RTLD_NOW) && dlerror());
    void *(*open_from_first)(const char *) = (void *(*)(const char *))dlsym(first, "plugin_open");
    REQUIRE(open_from_first("second.so") && !dlerror());
    work();
}

/* Prints where each was loaded. The nth is told to make 1000 n calls. */
static void loads_in_turn(void)
{
    for (long i = 2; arguments[i]; i++) {
        void *library = dlopen(arguments[i], RTLD_NOW);
        REQUIRE(library);
        void (*plugin_main)(long) = (void (*)(long))dlsym(library, "plugin_main");
        printf("%p\n", (void *)plugin_main);
        plugin_main(1000 * (i - 1));
        REQUIRE(dlclose(library) == 0);
    }
}

SCENES(SCENE(searches_by_origin), SCENE(loads_in_turn))
