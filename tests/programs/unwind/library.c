/* A library with a constructor and a destructor, to be loaded and unloaded. */
#include <unistd.h>

static volatile pid_t seen;

__attribute__((constructor)) static void arrive(void)
{
    seen = getppid();
}

__attribute__((destructor)) static void leave(void)
{
    seen = 0;
}
