/* The frame of a program to measure. Usage: PROGRAM THREADS SIZE
 *
 * Each thread does SIZE units of work, and the program prints how often leaf() was called in all.
 * With a THREADS of 0 it is a one-thread service: it does that much for each line of its input. */
#ifndef BENCH_PROGRAMS_WORKLOAD_H
#define BENCH_PROGRAMS_WORKLOAD_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/programs/burn.h"

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

enum { MAX_THREADS = 1024 };

/* Returns how often it called leaf(). */
static long workload(long size);

static void *run_workload(void *size)
{
    return (void *)workload((long)size);
}

static int serve(long size)
{
    puts("ready");
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof(line), stdin);)
        printf("done %ld\n", workload(size));
    return 0;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS];
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : -1;
    if (count < 0 || count > MAX_THREADS)
        return 2;
    long size = strtol(argv[2], NULL, 10);
    if (count == 0)
        return serve(size);
    for (long i = 1; i < count; i++)
        if (pthread_create(&threads[i], NULL, run_workload, (void *)size))
            return 1;
    long calls = workload(size);
    for (long i = 1; i < count; i++) {
        void *more = NULL;
        pthread_join(threads[i], &more);
        calls += (long)more;
    }
    printf("%ld\n", calls);
    return 0;
}

#endif
