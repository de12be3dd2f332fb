/* Usage: fork_often COUNT. Forks that many children in turn, as a server does for its connections.
 * Each exits at once. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    for (long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0; count > 0; count--) {
        int status = 1;
        pid_t child = fork();
        if (child == 0)
            exit(0);
        if (child < 0 || waitpid(child, &status, 0) != child || status)
            return 1;
    }
    return 0;
}
