/* With LIBRARY, a library that makes one call as it starts. Without, a program that loads that
 * library three times, and each time calls it ten times more. */
#include <dlfcn.h>

#include "../burn.h"
#include "../require.h"

#ifdef LIBRARY

long in_library(long value);

DISTINCT long in_library(long value)
{
    return value * 1000003;
}

__attribute__((constructor)) static void start(void)
{
    REQUIRE(in_library(1));
}

#else

int main(int argc, char **argv)
{
    for (int load = 0; load < 3; load++) {
        void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
        REQUIRE(library);
        long (*in_library)(long) = __extension__(long (*)(long)) dlsym(library, "in_library");
        for (long value = 1; value <= 10; value++)
            REQUIRE(in_library(value));
        REQUIRE(dlclose(library) == 0);
    }
    return 0;
}

#endif
