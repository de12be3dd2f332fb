/* Works out what an interrupted read or write has left undone, and writes a script for it. */
#include "client/trace/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "client/trace/script.h"

/* What remains, as the script's data. A call with one buffer needs none of it. */
struct remainder {
    struct msghdr message;
    struct iovec parts[IOV_MAX];
};

struct fd_path {
    char text[64];
};

static struct fd_path path_of(const struct tracee *tracee, int fd)
{
    struct fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", (int)tracee->tid, fd);
    return path;
}

static uint64_t message_flags(const struct system_call *call)
{
    if (call->number == SYS_sendto || call->number == SYS_recvfrom)
        return call->arguments[3];
    return call->number == SYS_sendmsg ? call->arguments[2] : 0;
}

bool transfer_may_be_cut(const struct system_call *call)
{
    long number = call->number;
    if (message_flags(call) & (MSG_DONTWAIT | MSG_PEEK))
        return false;
    return number == SYS_write || number == SYS_writev || number == SYS_sendto ||
           number == SYS_sendmsg || (number == SYS_recvfrom && message_flags(call) & MSG_WAITALL);
}

static bool is_blocking(const struct tracee *tracee, int fd)
{
    AUTO_BUFFER struct buffer info = {0};
    return process_read_file(tracee->process->directory, &info, "task/%d/fdinfo/%d",
                             (int)tracee->tid, fd) &&
           !(strtoul(process_field(&info, "flags:\t"), NULL, 8) & O_NONBLOCK);
}

static bool is_stream_socket(const struct tracee *tracee, int fd)
{
    char protocol[32] = "";
    getxattr(path_of(tracee, fd).text, "system.sockprotoname", protocol, sizeof protocol - 1);
    return !strncmp(protocol, "TCP", strlen("TCP")) || !strcmp(protocol, "UNIX-STREAM");
}

/* Whether the call would have gone on to the end. Of reads, only those of /dev/zero and its like
 * do, and a write to a file is short only when the disk is full. */
static bool would_have_finished(const struct tracee *tracee)
{
    const struct system_call *call = &tracee->call;
    int fd = (int)call->arguments[0];
    struct stat file;
    if (call->number == SYS_getrandom)
        return true;
    if (stat(path_of(tracee, fd).text, &file) != 0 || S_ISREG(file.st_mode))
        return false;
    if (call->number == SYS_read)
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
               minor(file.st_rdev) != 11; /* /dev/kmsg gives a record at a time. */
    return is_blocking(tracee, fd) &&
           (call->number != SYS_recvfrom || is_stream_socket(tracee, fd));
}

static bool advance_buffer(struct system_call *call)
{
    uint64_t *buffer = call->arguments + (call->number != SYS_getrandom);
    uint64_t done = (uint64_t)call->result;
    if (done >= buffer[1])
        return false;
    buffer[0] += done;
    buffer[1] -= done;
    return true;
}

/* Leaves the parts that remain at the start of `rest`, and their number in its message. */
static bool advance_parts(const struct tracee *tracee, struct remainder *rest)
{
    const struct system_call *call = &tracee->call;
    struct msghdr given = {.msg_iov = (void *)call->arguments[1], .msg_iovlen = call->arguments[2]};
    if (call->number == SYS_sendmsg &&
        !image_load(tracee->image, &given, call->arguments[1], sizeof given))
        return false;
    if (given.msg_iovlen > IOV_MAX ||
        !image_load(tracee->image, rest->parts, (uintptr_t)given.msg_iov,
                    given.msg_iovlen * sizeof *rest->parts))
        return false;
    size_t done = (size_t)call->result, count = 0;
    for (size_t i = 0; i < given.msg_iovlen; i++) {
        struct iovec part = rest->parts[i];
        size_t used = done < part.iov_len ? done : part.iov_len;
        done -= used;
        if (used < part.iov_len)
            rest->parts[count++] =
                (struct iovec){(void *)((uintptr_t)part.iov_base + used), part.iov_len - used};
    }
    rest->message.msg_iovlen = count;
    return count;
}

static bool write_script(struct tracee *tracee, uintptr_t stub, struct system_call *call,
                         struct remainder *rest)
{
    enum { CALL, ADD, STEP_COUNT };
    size_t count = rest->message.msg_iovlen;
    size_t size = offsetof(struct remainder, parts) + count * sizeof *rest->parts;
    struct script script;
    AUTO_BUFFER struct buffer vectors = {0};
    if (!tracee_get_vectors(tracee, &vectors) ||
        !script_open(&script, tracee, &vectors, stub, STEP_COUNT, size))
        return false;
    rest->message.msg_iov = (void *)(script.data + offsetof(struct remainder, parts));
    if (call->number == SYS_sendmsg)
        call->arguments[1] = script.data;
    if (call->number == SYS_writev) {
        call->arguments[1] = (uintptr_t)rest->message.msg_iov;
        call->arguments[2] = count;
    }
    const struct script_step steps[] = {
        [CALL] = script_call_step(&script, call),
        [ADD] = script_stub_step(&script, stub_add_if_positive, script.result,
                                 script_step_address(&script, CALL) + STEP_RESULT),
    };
    return image_store(tracee->image, script.data, rest, size) &&
           script_write(&script, tracee, 0, steps, STEP_COUNT) && script_enter(&script, tracee, 0);
}

bool transfer_finish(struct tracee *tracee, uintptr_t stub)
{
    struct system_call call = tracee->call;
    if (call.was_waiting || call.result <= 0 ||
        (!transfer_may_be_cut(&call) && call.number != SYS_read && call.number != SYS_getrandom))
        return false;
    struct remainder rest = {0};
    bool has_parts = call.number == SYS_writev || call.number == SYS_sendmsg;
    if (!(has_parts ? advance_parts(tracee, &rest) : advance_buffer(&call)) ||
        !would_have_finished(tracee) || !write_script(tracee, stub, &call, &rest))
        return false;
    tracee_release(tracee);
    return true;
}
