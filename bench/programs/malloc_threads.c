/* Nothing but malloc() and free(), on every CPU at once. */
#include <sched.h>

#include "workload.h"

static void *make_pairs(void *count)
{
    for (long i = 0; i < (long)count; i++) {
        void *block = malloc(32);
        KEEP(block);
        free(block);
    }
    return NULL;
}

static long workload(long size)
{
    static pthread_t threads[CPU_SETSIZE];
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus))
        abort();
    for (int i = 0; i < CPU_COUNT(&cpus); i++)
        if (pthread_create(&threads[i], NULL, make_pairs, (void *)size))
            abort();
    for (int i = 0; i < CPU_COUNT(&cpus); i++)
        pthread_join(threads[i], NULL);
    return size;
}
