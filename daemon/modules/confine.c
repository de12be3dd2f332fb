/* Takes away the helper's privileges before it reads a byte of a module. */
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "daemon/modules/helper.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"

#ifdef __aarch64__
#define OUR_AUDIT_ARCH AUDIT_ARCH_AARCH64
#else
#define OUR_AUDIT_ARCH AUDIT_ARCH_X86_64
#endif

#define MAX_HELPER_MEMORY (UINT64_C(2) << 30)

enum { NOBODY = 65534 };

/* Present under a sanitizer, which maps terabytes for itself and reports on stderr. */
extern void __sanitizer_print_stack_trace(void) __attribute__((weak));

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define IF_EQUAL(value, length) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, length)
#define ALLOW(call) IF_EQUAL(SYS_##call, 1), RETURN(SECCOMP_RET_ALLOW)

/* Where the kernel or a container has no seccomp to give, the other limits still hold. */
static void filter_system_calls(void)
{
    struct sock_filter filter[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OUR_AUDIT_ARCH, 1, 0),
        RETURN(SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        ALLOW(read),
        ALLOW(pread64),
        ALLOW(lseek),
        ALLOW(write),
        ALLOW(close),
        ALLOW(fstat),
        ALLOW(newfstatat),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(mremap),
        ALLOW(munmap),
        ALLOW(mprotect),
        ALLOW(madvise),
        ALLOW(futex),
        ALLOW(sysinfo),
        ALLOW(rt_sigprocmask),
        ALLOW(rt_sigreturn),
        ALLOW(exit_group),
        IF_EQUAL(SYS_fcntl, 3), /* libelf asks whether a descriptor is open */
        LOAD(args[1]),
        IF_EQUAL(F_GETFD, 1),
        RETURN(SECCOMP_RET_ALLOW),
        RETURN(SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog program = {LENGTH_OF(filter), filter};
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0);
}

static bool lower_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max = value < limit.rlim_cur ? value : limit.rlim_cur;
    return setrlimit(resource, &limit) == 0;
}

/* In a user namespace that maps one id, or with no capabilities, root has no other to become. */
static bool leave_root(void)
{
    if (geteuid() != 0)
        return true;
    bool left =
        (setgroups(0, NULL) == 0 || errno == EPERM) && setgid(NOBODY) == 0 && setuid(NOBODY) == 0;
    return left || errno == EINVAL || errno == EPERM;
}

static void raise_oom_score(void)
{
    AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        file_write_all(fd, "1000", strlen("1000"));
}

bool helper_confine(int seconds, struct error *error)
{
    bool sanitized = __sanitizer_print_stack_trace;
    file_close_from(HELPER_FIRST_FILE + MODULE_ROLE_COUNT);
    if (!sanitized)
        close(STDERR_FILENO);
    raise_oom_score();
    if (!leave_root() || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 ||
        !lower_limit(RLIMIT_CPU, (rlim_t)seconds + 1) || !lower_limit(RLIMIT_CORE, 0) ||
        !lower_limit(RLIMIT_FSIZE, sanitized ? RLIM_INFINITY : 0) ||
        !lower_limit(RLIMIT_DATA, sanitized ? RLIM_INFINITY : MAX_HELPER_MEMORY) ||
        !lower_limit(RLIMIT_NPROC, 0) || !lower_limit(RLIMIT_NOFILE, 0))
        return error_set(error, ERROR_FAILED, "the process to parse it could not be confined (%s)",
                         strerror(errno));
    filter_system_calls();
    return true;
}
