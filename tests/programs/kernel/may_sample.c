/* Exits 0 if this process may sample the kernel, and is under no seccomp filter. */
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE, .size = sizeof event};
    return prctl(PR_GET_SECCOMP) > 0 || syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
}
