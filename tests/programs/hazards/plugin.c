/* A library whose functions are named by -DSTEP and -DHIDDEN. It can load another in its turn. */
#include <dlfcn.h>

#include "scene.h"

#ifndef STEP
#define STEP step
#define HIDDEN hidden
#endif

void plugin_main(long calls);
void *plugin_open(const char *name);

void *plugin_open(const char *name)
{
    void *library = dlopen(name, RTLD_NOW);
    KEEP(library);
    return library;
}

DISTINCT static void HIDDEN(void)
{
    burn(WORK_SECONDS);
}

DISTINCT static void STEP(void)
{
    KEEP(0);
}

void plugin_main(long calls)
{
    while (calls--)
        STEP();
    HIDDEN();
}
