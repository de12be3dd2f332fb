/* Preloaded into gprofctl, this kills the tracer just before its DIE_AT_STEP-th change to the
 * traced process, and creates the file "died". */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

static void take_step(void)
{
    static long steps;
    const char *last = getenv("DIE_AT_STEP");
    if (!last || ++steps != strtol(last, NULL, 10))
        return;
    creat("died", 0644);
    raise(SIGKILL);
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list list;
    va_start(list, request);
    pid_t tid = va_arg(list, pid_t);
    void *address = va_arg(list, void *), *data = va_arg(list, void *);
    va_end(list);
    if (request != PTRACE_GETREGSET && request != PTRACE_GETSIGMASK)
        take_step();
    return ((__typeof__(ptrace) *)dlsym(RTLD_NEXT, "ptrace"))(request, tid, address, data);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    take_step();
    return ((__typeof__(pwrite) *)dlsym(RTLD_NEXT, "pwrite"))(fd, bytes, size, offset);
}
