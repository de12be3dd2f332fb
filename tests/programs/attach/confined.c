/* Confines itself as its arguments say, and then is tests/programs/service.c. */
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "../require.h"

#define main serve
#include "../service.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

enum { NOBODY = 65534 };

static void kill_for(unsigned number)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void *wait_for_ever(void *unused)
{
    while (pause())
        continue;
    return unused;
}

static void confine(const char *how)
{
    if (!strcmp(how, "chroot"))
        REQUIRE(mkdir("jail", 0755) == 0 && chroot("jail") == 0 && chdir("/") == 0);
    else if (!strcmp(how, "nobody"))
        REQUIRE(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    else if (!strcmp(how, "thread"))
        REQUIRE(pthread_create(&(pthread_t){0}, NULL, wait_for_ever, NULL) == 0);
    else if (!strcmp(how, "no-timers"))
        kill_for(SYS_timer_create);
    else if (!strcmp(how, "no-reboot"))
        kill_for(SYS_reboot);
    else if (!strcmp(how, "no-mlock"))
        kill_for(SYS_munlock);
    else
        REQUIRE(!"a known argument");
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        confine(argv[i]);
    return serve();
}
