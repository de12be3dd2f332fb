/* Says why a process cannot be attached to, before anything is done to it. */
#include "client/attach/target.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>

#include "client/attach/filters.h"
#include "client/base/installed.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/program.h"

#define QUOTE(word) #word
#define NAME_OF(symbol) QUOTE(symbol)
#define RESTART_IT "Restart it under gprofctl run"

enum { POLL_MS = 10, START_POLLS = 30, TURN_POLLS = 1000 };

void target_format_refusal(const struct target *target, struct error *error, const char *code,
                           const char *format, ...)
{
    char reason[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    error_format(error, code, "cannot attach to process %d (%s): %s", (int)target->process.pid,
                 target->process.name, reason);
}

static bool may_trace_anyone(void)
{
    AUTO_BUFFER struct buffer status = {0};
    process_read_file(AT_FDCWD, &status, "/proc/self/status");
    return strtoull(process_field(&status, "\nCapEff:\t"), NULL, 16) >> CAP_SYS_PTRACE & 1;
}

static const char *explain_denial(const struct process *process)
{
    enum { YAMA_DESCENDANTS = 1, YAMA_NOBODY = 3 };
    AUTO_BUFFER struct buffer setting = {0};
    process_read_file(AT_FDCWD, &setting, "/proc/sys/kernel/yama/ptrace_scope");
    long scope = strtol(buffer_text(&setting), NULL, 10);
    if (scope == YAMA_NOBODY)
        return "kernel.yama.ptrace_scope is 3, which forbids all tracing until the next "
               "boot. " RESTART_IT;
    if (may_trace_anyone())
        return "tracing is forbidden although you have CAP_SYS_PTRACE, perhaps by SELinux, "
               "AppArmor or a container's seccomp filter. Attach as root on the host";
    if (geteuid() == 0)
        return "you are root without CAP_SYS_PTRACE, as in a container. Give the container "
               "--cap-add SYS_PTRACE, or attach from the host";
    if (process->uid != geteuid())
        return "it belongs to another user. Attach with sudo";
    if (scope >= YAMA_DESCENDANTS && faccessat(process->view, "environ", R_OK, AT_EACCESS) == 0)
        return "Yama's setting kernel.yama.ptrace_scope lets only root trace it. Attach with sudo, "
               "or set that to 0";
    return "it has changed its user or has privileges, so only root may trace it. Attach with sudo";
}

static bool check_not_traced(const struct target *target, struct error *error)
{
    ARRAY_EACH (thread, &target->process.threads)
        if (thread->tracer)
            return target_refuse(target, error, ERROR_DENIED,
                                 "it is already traced by process %d, such as a debugger or "
                                 "strace. Have that detach first",
                                 (int)thread->tracer);
    return true;
}

bool target_refuse_tracing(const struct target *target, int failure, struct error *error)
{
    if (failure == ESRCH || failure == ENOENT)
        return error_set(error, ERROR_NOT_FOUND, "process %d has exited", (int)target->process.pid);
    if (failure == ETIMEDOUT)
        return target_refuse(target, error, ERROR_FAILED,
                             "a thread is stuck in the kernel. Try again when it has come out");
    if (failure != EPERM && failure != EACCES)
        return target_refuse(target, error, ERROR_FAILED, "%s", strerror(failure));
    return check_not_traced(target, error) &&
           target_refuse(target, error, ERROR_DENIED, "%s", explain_denial(&target->process));
}

static bool is_stopped(const struct process *process)
{
    ARRAY_EACH (thread, &process->threads)
        if (thread->state == 'T')
            return true;
    return false;
}

static bool inspect_program(const struct target *target, struct program *program)
{
    char path[64];
    struct error ignored;
    snprintf(path, sizeof path, "/proc/self/fd/%d/exe", target->process.view);
    return program_inspect(program, path, &ignored) && program->elf;
}

static bool refuse_libc(const struct target *target, struct error *error)
{
    struct program program;
    bool is_known = inspect_program(target, &program);
    if (is_known && program.cpu)
        return target_refuse(target, error, ERROR_FAILED,
                             "it is built for another CPU, %s. Preload an agent that is built for "
                             "that",
                             program.cpu);
    if (is_known && program.is_static && !target->glibc.loader)
        return target_refuse(target, error, ERROR_FAILED,
                             "it is statically linked, so nothing can be loaded into it. Link it "
                             "with $(pkg-config --static --libs gprof-agent), and restart it");
    if (!target->glibc.libc)
        return target_refuse(target, error, ERROR_FAILED,
                             "it uses %s, and the agent needs glibc. Build it against glibc",
                             is_known && program.musl ? "musl" : "another C library");
    return target_refuse(target, error, ERROR_FAILED,
                         "its glibc is laid out in a way that we do not know. " RESTART_IT);
}

static bool find_agent(struct target *target, struct error *error)
{
    target->point = 0;
    ARRAY_EACH (module, &target->image.modules) {
        if (!dynamic_text_is(&module->dynamic, module->dynamic.soname, AGENT_FILE_NAME))
            continue;
        uint32_t version = 0;
        uintptr_t point = image_symbol(module, ATTACH_POINT_NAME);
        if (!point || !image_load(&target->image, &version, point, sizeof version) ||
            version != ATTACH_VERSION)
            return target_refuse(target, error, ERROR_HAS_AGENT,
                                 "it has an agent of another version, from %s, and two must not "
                                 "share a process. Restart it",
                                 module->header->path);
        target->point = point;
    }
    return true;
}

bool target_refresh(struct target *target, struct error *error)
{
    struct process *process = &target->process;
    for (int polls = 0;; polls++) {
        if (!process_list_threads(process))
            return target_refuse_tracing(target, ESRCH, error);
        if (faccessat(process->view, "exe", F_OK, AT_EACCESS) != 0 && errno == ENOENT &&
            process_list_threads(process) && faccessat(process->view, "exe", F_OK, AT_EACCESS))
            return target_refuse(target, error, ERROR_FAILED,
                                 "it is a part of the kernel, or is exiting");
        if (!image_read(&target->image, process))
            return target_refuse_tracing(target, errno, error);
        if (glibc_find(&target->glibc, &target->image))
            break;
        /* It may be starting a program just now. */
        if (polls == START_POLLS)
            return refuse_libc(target, error);
        poll(NULL, 0, POLL_MS);
    }
    if (is_stopped(process))
        return target_refuse(target, error, ERROR_FAILED,
                             "it is stopped, and stays so. Continue it first, with kill -CONT %d",
                             (int)process->pid);
    return find_agent(target, error);
}

struct attach_point target_read_point(const struct target *target)
{
    struct attach_point point = {.state = ATTACH_IDLE};
    if (target->point && !image_load(&target->image, &point, target->point, sizeof point))
        point.state = ATTACH_LOADING;
    return point;
}

enum attach_state target_read_state(const struct target *target)
{
    struct attach_point point = target_read_point(target);
    return point.state;
}

/* The executable's own name may be another, behind a link, and the kernel's is cut short. */
void target_read_program_name(const struct target *target, char *name, size_t capacity)
{
    AUTO_BUFFER struct buffer vector = {0};
    char path[PATH_MAX] = "";
    process_read_file(target->process.view, &vector, "auxv");
    for (const Elf64_auxv_t *entry = (const void *)vector.data,
                            *end = entry + vector.size / sizeof *entry;
         entry < end; entry++)
        if (entry->a_type == AT_EXECFN &&
            pread(target->image.fd, path, sizeof path - 1, (off_t)entry->a_un.a_val) < 0)
            path[0] = '\0';
    bool is_usable = *basename(path) && strncmp(path, "/proc/", strlen("/proc/")) != 0 &&
                     strncmp(path, "/dev/", strlen("/dev/")) != 0;
    snprintf(name, capacity, "%s", is_usable ? basename(path) : target->process.name);
}

static bool has_linked_agent(const struct target *target)
{
    struct program program;
    ARRAY_EACH (thread, &target->process.threads)
        if (thread->is_agents)
            return true;
    return inspect_program(target, &program) && program.has_agent;
}

/* The last `detach` may have returned a moment before the agent had let go of everything. */
static bool check_agent(const struct target *target, struct error *error)
{
    for (int polls = 0; polls < TURN_POLLS && target_read_state(target) == ATTACH_LEAVING; polls++)
        poll(NULL, 0, 1);
    if (!target->point && has_linked_agent(target))
        return target_refuse(target, error, ERROR_HAS_AGENT,
                             "the agent is linked into it, and starts only with the program");
    return target_read_state(target) <= ATTACH_IDLE ||
           target_refuse(target, error, ERROR_HAS_AGENT,
                         "its agent reports to another daemon, or has lost this one. See gprofctl "
                         "doctor %d",
                         (int)target->process.pid);
}

static bool check_program(const struct target *target, const struct agent_file *agent,
                          struct error *error)
{
    ARRAY_EACH (module, &target->image.modules)
        if (image_symbol(module, NAME_OF(WIRE_INERT_SYMBOL)))
            return target_refuse(target, error, ERROR_FAILED,
                                 "it keeps the agent out, as gprofd and gprofctl do");
    ARRAY_EACH (thread, &target->process.threads)
        if (thread->has_shadow_stack)
            return target_refuse(target, error, ERROR_FAILED,
                                 "it has a shadow stack, which our calls would break. " RESTART_IT);
    int version = glibc_version(&target->glibc, &target->image);
    if (!target->point && version < agent->glibc_version)
        return target_refuse(target, error, ERROR_FAILED,
                             "its glibc is too old: it has the symbols of 2.%d, and this agent "
                             "needs 2.%d. Install an agent that is built for every glibc, as "
                             "install.md shows",
                             version, agent->glibc_version);
    return true;
}

/* Two commands at once would each load an agent. */
static void wait_for_turn(const struct process *process)
{
    for (int polls = 0; polls < TURN_POLLS && flock(process->directory, LOCK_EX | LOCK_NB) != 0 &&
                        errno == EWOULDBLOCK;
         polls++)
        poll(NULL, 0, POLL_MS);
}

bool target_open(struct target *target, pid_t pid, const struct agent_file *agent,
                 bool ignores_seccomp, struct error *error)
{
    if (!process_open(&target->process, pid, error))
        return false;
    wait_for_turn(&target->process);
    return target_refresh(target, error) && check_agent(target, error) &&
           check_not_traced(target, error) && check_program(target, agent, error) &&
           filters_check(target, ignores_seccomp, error);
}

void target_close(struct target *target)
{
    process_close(&target->process);
    image_free(&target->image);
}
