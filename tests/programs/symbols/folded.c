/* Has three functions with the same code, for the linker to fold. Only `sift` is called. */
#include "burn.h"

DISTINCT static void add(void)
{
    burn(0.2);
}

DISTINCT void sift(void)
{
    burn(0.2);
}

DISTINCT void wash_up(void)
{
    burn(0.2);
}

int main(int argc, char **argv)
{
    (void)argv;
    (argc == 1 ? sift : argc == 2 ? add : wash_up)();
}
