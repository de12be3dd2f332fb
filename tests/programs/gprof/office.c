/* Known calls and times for gprof's reports: a callee that costs its two callers unequal times,
 * recursion, a cycle, a callback from libc, a static function and one that is never called.
 * The argument scales the times, and 0 makes it too short to be sampled. */
#include <stdlib.h>

#include "burn.h"

static volatile int effect;
static double scale;

DISTINCT void never_called(void)
{
    effect++;
}

DISTINCT void print_pages(double seconds)
{
    burn(seconds * scale);
}

DISTINCT void memo(void)
{
    print_pages(0.1);
}

DISTINCT void thesis(void)
{
    print_pages(0.5);
}

DISTINCT static void staple(void)
{
    burn(0.2 * scale);
}

DISTINCT void reply(int left);

DISTINCT void ask(int left) /* NOLINT(misc-no-recursion): it is the subject */
{
    if (left)
        reply(left - 1);
    else
        staple();
}

DISTINCT void reply(int left) /* NOLINT(misc-no-recursion) */
{
    ask(left);
}

DISTINCT void unfold(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        unfold(depth - 1);
    effect++;
}

DISTINCT int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv)
{
    int pair[] = {2, 1};
    scale = argc > 1 ? strtod(argv[1], NULL) : 1;
    memo();
    thesis();
    ask(3);
    unfold(9);
    for (int i = 0; i < 4; i++)
        qsort(pair, 2, sizeof *pair, compare);
    return 0;
}
