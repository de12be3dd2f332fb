/* Makes a known number of calls: errands FETCHES DEPTH [AUDITS]. */
#include <stdlib.h>

#include "burn.h"

DISTINCT static void fetch(void)
{
}

DISTINCT static void audit(void)
{
}

DISTINCT static void descend(long depth)
{
    if (depth)
        descend(depth - 1);
    else
        burn(0.05);
    __asm__ volatile(""); /* or the call would become a jump */
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        fetch();
    descend(strtol(argv[2], NULL, 10));
    for (long i = argc > 3 ? strtol(argv[3], NULL, 10) : 0; i > 0; i--)
        audit();
    return EXIT_SUCCESS;
}
