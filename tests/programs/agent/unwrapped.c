/* Confines itself with system calls that no wrapper sees. Each line of input is a step, and is
 * answered with "done" and the id of the thread that took it. */
#include <dlfcn.h>
#include <linux/capability.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "burn.h"
#include "deadly_filter.h"
#include "require.h"

enum { OTHER = 61234, MANY_GROUPS = 2000 };

static long (*libc_syscall)(long number, ...);

#define RAW(...) REQUIRE(libc_syscall(__VA_ARGS__, 0L, 0L, 0L, 0L) >= 0)

DISTINCT static void work(void)
{
    burn(0.2);
}

static void set_groups(void)
{
    static gid_t groups[MANY_GROUPS];
    for (gid_t i = 0; i < MANY_GROUPS; i++)
        groups[i] = OTHER + i;
    RAW(SYS_setgroups, MANY_GROUPS, groups);
}

static void keep_few_capabilities(void)
{
    enum { KEPT = 1 << CAP_SETUID | 1 << CAP_SETGID };
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct wanted[2] = {{KEPT, KEPT, 0}};
    RAW(SYS_capset, &header, wanted);
}

static void become_other_and_forbid_that(void)
{
    const struct sock_fprog *filter = deadly_filter(SYS_setresuid);
    RAW(SYS_setuid, OTHER);
    RAW(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L);
    RAW(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, filter);
}

static void *take_steps(void *unused);

static void answer(void)
{
    printf("done %ld\n", libc_syscall(SYS_gettid));
}

static void *take_over(void *main_thread)
{
    REQUIRE(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
    answer();
    return take_steps(NULL);
}

static void end_main_thread(void)
{
    static pthread_t main_thread, successor;
    main_thread = pthread_self();
    REQUIRE(pthread_create(&successor, NULL, take_over, &main_thread) == 0);
    pthread_exit(NULL);
}

static void take_step(const char *step)
{
    if (!strcmp(step, "uid"))
        RAW(SYS_setuid, OTHER);
    else if (!strcmp(step, "gid"))
        RAW(SYS_setgid, OTHER);
    else if (!strcmp(step, "groups"))
        set_groups();
    else if (!strcmp(step, "capabilities"))
        keep_few_capabilities();
    else if (!strcmp(step, "bounding-set"))
        RAW(SYS_prctl, PR_CAPBSET_DROP, (long)CAP_CHOWN);
    else if (!strcmp(step, "no-new-privs"))
        RAW(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L);
    else if (!strcmp(step, "uid-then-filter"))
        become_other_and_forbid_that();
    else if (!strcmp(step, "uid-then-dumpable"))
        REQUIRE(libc_syscall(SYS_setuid, OTHER) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0);
    else if (!strcmp(step, "is-dumpable"))
        REQUIRE(prctl(PR_GET_DUMPABLE) == 1);
    else if (!strcmp(step, "chroot"))
        RAW(SYS_chroot, ".");
    else if (!strcmp(step, "end-main"))
        end_main_thread();
    else if (!strcmp(step, "work"))
        work();
    else
        REQUIRE(!strcmp(step, "nothing"));
}

static void *take_steps(void *unused)
{
    for (char step[32]; scanf("%31s", step) == 1; answer())
        take_step(step);
    exit(0);
    return unused;
}

int main(void)
{
    void *address = dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall");
    memcpy(&libc_syscall, &address, sizeof address);
    setlinebuf(stdout);
    take_steps(NULL);
}
