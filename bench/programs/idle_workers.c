/* Usage: idle_workers COUNT. Forks workers that each work for a moment, print their pid, and wait
 * until the input ends. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/burn.h"

int main(int argc, char **argv)
{
    for (long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0; count > 0; count--) {
        pid_t child = fork();
        if (child < 0)
            return 1;
        if (child == 0) {
            burn(0.012);
            dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
            while (getchar() != EOF)
                continue;
            return 0;
        }
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
