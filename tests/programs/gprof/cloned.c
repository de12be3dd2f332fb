/* gcc -O2 specializes `weigh` for its constant argument, and names the result weigh.constprop.0. */
#include <stdlib.h>

#include "burn.h"

static volatile int effect;

__attribute__((noinline)) static void weigh(int step, double seconds)
{
    effect += step;
    burn(seconds);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 3; i++)
        weigh(7, argc > 1 ? strtod(argv[1], NULL) : 0);
    return 0;
}
