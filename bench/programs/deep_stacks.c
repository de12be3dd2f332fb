/* Does its work from 200 to 300 frames down, by a path that keeps changing. */
#include "workload.h"

static void descend(unsigned long path, int levels);

DISTINCT static void leaf(void)
{
    for (int i = 0; i < 100000; i++)
        KEEP(i);
}

DISTINCT static void go_left(unsigned long path, int levels)
{
    descend(path / 2, levels);
    KEEP(0);
}

DISTINCT static void go_right(unsigned long path, int levels)
{
    descend(path / 2, levels);
    KEEP(1);
}

DISTINCT static void descend(unsigned long path, int levels)
{
    if (levels == 0)
        leaf();
    else
        (path % 2 ? go_left : go_right)(path, levels - 1);
    KEEP(0);
}

static long workload(long size)
{
    for (long i = 0; i < size; i++)
        descend((unsigned long)i % 64, 100 + (int)(i % 50));
    return size;
}
