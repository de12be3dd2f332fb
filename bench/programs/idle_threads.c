/* Usage: idle_threads COUNT. Each thread works for a moment, then waits until the input ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/programs/burn.h"

static pthread_barrier_t warm;

DISTINCT static void *wait_for_ever(void *unused)
{
    burn(0.012);
    pthread_barrier_wait(&warm);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    pthread_barrier_init(&warm, NULL, (unsigned)count + 1);
    for (pthread_t thread; count > 0; count--)
        if (pthread_create(&thread, NULL, wait_for_ever, NULL))
            return 1;
    burn(0.1);
    pthread_barrier_wait(&warm);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        ;
    return 0;
}
