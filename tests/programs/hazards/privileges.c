/* Programs that confine themselves. Most of these need root. */
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "scene.h"

enum { NOBODY = 65534 };

static void become_root_of_own_namespace(void)
{
    REQUIRE(unshare(CLONE_NEWUSER) == 0);
}

static void changes_namespaces(void)
{
    int first = open("/proc/self/ns/mnt", O_RDONLY);
    for (int i = 0; i < 20; i++) {
        REQUIRE(unshare(CLONE_NEWNS) == 0 && setns(first, CLONE_NEWNS) == 0);
        in_child(become_root_of_own_namespace);
    }
    become_root_of_own_namespace();
    work();
}

static void starts_a_pid_namespace(void)
{
    REQUIRE(unshare(CLONE_NEWPID) == 0);
    in_child(work);
}

static void keeps_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct wanted[2] = {{1 << CAP_SETGID, 1 << CAP_SETGID, 0}};
    const gid_t group = NOBODY;
    REQUIRE(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0 && setuid(NOBODY) == 0);
    REQUIRE(syscall(SYS_capset, &header, wanted) == 0);
    REQUIRE(setgroups(1, &group) == 0 && setgid(NOBODY) == 0 && initgroups("root", NOBODY) == 0);
    REQUIRE(setuid(0) < 0 && errno == EPERM);
    work();
}

/* A thread that stayed root would let whoever takes over the process have root. */
static void drops_root_everywhere(void)
{
    REQUIRE(setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0);
    REQUIRE(setresuid(NOBODY, NOBODY, NOBODY) == 0);
    /* NOLINTNEXTLINE(cert-env33-c): a fixed command */
    REQUIRE(system("grep -hE '^([UG]id|CapPrm|Groups)' /proc/$PPID/task/*/status | sort -u") == 0);
    work();
}

static void *change_uid_repeatedly(void *unused)
{
    for (int i = 0; i < 100; i++)
        REQUIRE(seteuid(NOBODY) == 0 && geteuid() == NOBODY && seteuid(0) == 0);
    return unused;
}

static void changes_uid_while_busy(void)
{
    pthread_t thread = start_thread(change_uid_repeatedly, NULL);
    work();
    pthread_join(thread, NULL);
}

static void serve_in_jail(void)
{
    mkdir("jail", 0755);
    REQUIRE(chroot("jail") == 0 && chdir("/") == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    closefrom(3);
    in_child(work);
}

/* As sshd does for each connection. */
static void forks_in_a_jail(void)
{
    in_child(serve_in_jail);
}

static void allow_only(const int *numbers, size_t count, unsigned flags)
{
    struct sock_filter rules[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (size_t i = 0; i < count; i++) {
        rules[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, numbers[i], 0, 1);
        rules[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    }
    rules[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                    &(struct sock_fprog){length, rules}) == 0);
}

static void work_under_filter(unsigned flags)
{
    static const int needed[] = {SYS_write,           SYS_exit,          SYS_exit_group,
                                 SYS_rt_sigreturn,    SYS_clock_gettime, SYS_wait4,
                                 SYS_clock_nanosleep, SYS_clone};
    struct timespec before, after;
    work();
    allow_only(needed, LENGTH_OF(needed), flags);
    burn(0.05);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &before);
    usleep(600000);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &after);
    long spent_ns = (after.tv_sec - before.tv_sec) * 1000000000L + after.tv_nsec - before.tv_nsec;
    REQUIRE(spent_ns < 20000000); /* nothing spins on an error */
    in_child(do_nothing);
}

static void filters_one_thread(void)
{
    work_under_filter(0);
}

static void filters_all_threads(void)
{
    work_under_filter(SECCOMP_FILTER_FLAG_TSYNC);
}

SCENES(SCENE(changes_namespaces), SCENE(starts_a_pid_namespace), SCENE(keeps_capabilities),
       SCENE(drops_root_everywhere), SCENE(changes_uid_while_busy), SCENE(forks_in_a_jail),
       SCENE(filters_one_thread), SCENE(filters_all_threads))
