/* Usage: old_kernel REFUSED COMMAND... Runs a command with no close_range, as before Linux 5.9.
 * REFUSED is "unshare", as in Docker, or "clone" for a thread that does not share descriptors. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "require.h"

enum { CLOSE_RANGE = 436 };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(value, skipped) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped)
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

int main(int argc, char **argv)
{
    REQUIRE(argc > 2);
    bool is_docker = !strcmp(argv[1], "unshare");
    struct sock_filter steps[] = {
        LOAD(nr),
        UNLESS(CLOSE_RANGE, 1),
        FAIL(ENOSYS),
        UNLESS(is_docker ? SYS_unshare : CLOSE_RANGE, 1),
        FAIL(EPERM),
        UNLESS(is_docker ? CLOSE_RANGE : SYS_clone, 4),
        LOAD(args[0]),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, CLONE_THREAD | CLONE_FILES),
        UNLESS(CLONE_THREAD, 1),
        FAIL(EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    return execvp(argv[2], argv + 2);
}
