/* Lives in putc and malloc, which libc makes slower once a process has a second thread. */
#include "workload.h"

DISTINCT static void leaf(FILE *sink, long number)
{
    char *text = malloc(16 + (size_t)number % 200);
    KEEP(text);
    for (int i = 0; i < 20; i++)
        putc('a' + i, sink);
    free(text);
}

static long workload(long size)
{
    FILE *sink = fopen("/dev/null", "w");
    for (long i = 0; sink && i < size; i++)
        leaf(sink, i);
    return sink && fclose(sink) == 0 ? size : 0;
}
