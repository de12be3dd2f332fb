/* A process to attach to, and the checks that it must pass first. */
#ifndef CLIENT_ATTACH_TARGET_H
#define CLIENT_ATTACH_TARGET_H

#include "client/attach/agent_file.h"
#include "client/attach/glibc.h"
#include "common/attach_point.h"

/* The error's code for a process that is being profiled already. */
#define ERROR_HAS_AGENT "has_agent"

/* It points into itself, so it must not move. */
struct target {
    struct process process;
    struct image image;
    struct glibc glibc;
    uintptr_t point;     /* its agent's attach_point, or 0 */
    bool allows_restart; /* its seccomp filters are known to allow restart_syscall */
};

#define TARGET_NONE                                                                                \
    {                                                                                              \
        .process = PROCESS_NONE, .image = IMAGE_NONE                                               \
    }

/* Reads the process, and refuses one that cannot be attached to. Changes nothing, but briefly stops
 * each thread that has a seccomp filter. Close it whatever the result. */
bool target_open(struct target *target, pid_t pid, const struct agent_file *agent,
                 bool ignores_seccomp, struct error *error);
void target_close(struct target *target);

/* Reads its threads and memory again. */
bool target_refresh(struct target *target, struct error *error);

/* Its agent's state, which is ATTACH_IDLE if it has none and ATTACH_LOADING if it has gone. */
struct attach_point target_read_point(const struct target *target);
enum attach_state target_read_state(const struct target *target);

/* The base name by which its program was started. */
void target_read_program_name(const struct target *target, char *name, size_t capacity);

/* Sets the error to "cannot attach to process PID (NAME): " and the reason. */
void target_format_refusal(const struct target *target, struct error *error, const char *code,
                           const char *format, ...) __attribute__((format(printf, 4, 5)));
#define target_refuse(...) (target_format_refusal(__VA_ARGS__), error_false())

/* Refuses with the cause and the cure of an errno from ptrace, or from opening its memory. */
bool target_refuse_tracing(const struct target *target, int failure, struct error *error);

#endif
