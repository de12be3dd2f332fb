/* Usage: spawns WAY PROGRAM [unset|wait]. Starts a program by that function of libc's, perhaps
 * after removing LD_PRELOAD or reading a line. It does nothing for another WAY, or none. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../require.h"

#if defined OLD && defined __x86_64__
__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5");
#endif

static void spawn(__typeof__(posix_spawn) *function, char *program)
{
    pid_t child = 0;
    int status = 1;
    REQUIRE(function(&child, program, NULL, NULL, (char *[]){program, NULL}, environ) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    const char *way = argc > 2 ? argv[1] : "", *before = argc > 3 ? argv[3] : "";
    if (!strcmp(before, "unset"))
        REQUIRE(unsetenv("LD_PRELOAD") == 0);
    if (!strcmp(before, "wait"))
        REQUIRE(puts("ready") >= 0 && fflush(stdout) == 0 && getchar() == '\n');

    if (!strcmp(way, "posix_spawn"))
        spawn(posix_spawn, argv[2]);
    if (!strcmp(way, "posix_spawnp"))
        spawn(posix_spawnp, argv[2]);
    if (!strcmp(way, "system"))
        REQUIRE(system(argv[2]) == 0); /* NOLINT(cert-env33-c) */
    if (!strcmp(way, "popen"))
        REQUIRE(pclose(popen(argv[2], "r")) == 0); /* NOLINT(cert-env33-c) */
    return 0;
}
