/* Speaks the wire protocol over one socket. Runs in the sender. */
#include "agent/link/link.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <time.h>

#include "agent/batch/backlog.h"
#include "agent/batch/daemon_metrics.h"
#include "agent/batch/frame.h"
#include "agent/batch/refusals.h"
#include "agent/link/dial.h"
#include "agent/link/spool.h"
#include "agent/modules/modules.h"
#include "agent/settings/run.h"

enum {
    READ_SIZE = 4096,
    MOST_REPLY_BYTES = 64 << 10,
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 6400
};

static struct {
    struct wire_hello hello;
    int fd;
    int signal;
    bool acknowledged;
    bool run_is_known; /* the daemon has acknowledged the process that this one was forked from */
    bool signals_us;
    bool watches_idle;
    bool blocked; /* the socket is full */
    enum link_mode mode;
    uint64_t received;
    int64_t pause_ms; /* grows while the daemon turns us away */
    int64_t next_attempt;

    struct vector input;
    struct vector replies;
    struct vector output;            /* frames other than batches, on their way out */
    const struct module *file_owner; /* whose descriptors go with the first byte of `output` */
} connection = {.fd = -1};

void link_start(void)
{
    bool run_is_known = connection.acknowledged || connection.run_is_known;
    bytes_zero(&connection, sizeof connection);
    bytes_zero(&backlog, sizeof backlog);
    spool_start();
    daemon_metrics_forget();
    connection.run_is_known = run_is_known;
    connection.fd = -1;
    connection.hello.magic = WIRE_MAGIC;
    connection.hello.version = WIRE_VERSION;
    sys_random(connection.hello.stream, sizeof connection.hello.stream);
    bytes_copy(connection.hello.token, this_run.token, sizeof connection.hello.token);
    connection.hello.started_ns = sys_clock(CLOCK_REALTIME);
    connection.hello.flags = this_run.first_pid == sys_pid() ? WIRE_HELLO_FIRST_PROCESS : 0;
    connection.hello.flags |= WIRE_HELLO_WANTS_ACK_FLAGS;
}

void link_free(void)
{
    vector_free(&connection.input);
    vector_free(&connection.replies);
    vector_free(&connection.output);
    vector_free(&backlog.frames);
}

const struct wire_hello *link_hello(void)
{
    return &connection.hello;
}

bool link_is_up(void)
{
    return connection.fd >= 0;
}

void link_close(void)
{
    if (!link_is_up())
        return;
    sys_close(connection.fd);
    connection.fd = -1;
    connection.pause_ms = connection.acknowledged
                              ? 0
                              : LESSER(connection.pause_ms * 2 + FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    connection.next_attempt = sys_now() + connection.pause_ms * NS_PER_MS;
    connection.acknowledged = connection.blocked = backlog.drained = false;
    connection.run_is_known = connection.signals_us = connection.watches_idle = false;
    connection.received = backlog.written = 0;
    connection.input.size = connection.replies.size = connection.output.size = 0;
    connection.file_owner = NULL;
    daemon_metrics_forget();
    MODULES_EACH (module)
        module->sent = false;
}

static bool add_hello(struct vector *out)
{
    static char cgroups[WIRE_MAX_TEXT];
    if (!connection.run_is_known)
        sys_read_file(AT_FDCWD, "/proc/self/cgroup", cgroups, sizeof cgroups);
    struct timespec tick = {0};
    sys_call(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    connection.hello.tick_hz =
        tick.tv_nsec ? (uint32_t)((NS_PER_SECOND + tick.tv_nsec / 2) / tick.tv_nsec) : 0;
    const struct module *executable = modules_executable();

    struct frame_writer writer = {out, false};
    size_t mark = frame_begin(&writer, WIRE_HELLO, &connection.hello, sizeof connection.hello);
    frame_add_text(&writer, this_run.name);
    frame_add_text(&writer, executable ? executable->path : this_run.name);
    frame_add_text(&writer, this_run.labels);
    frame_add_text(&writer, cgroups);
    frame_end(&writer, mark);
    if (backlog.released.batch)
        frame_end(&writer,
                  frame_begin(&writer, WIRE_STORED, &backlog.released, sizeof backlog.released));
    return !writer.failed;
}

void link_set_signal(int signal)
{
    connection.signal = signal;
}

/* Where a sandbox refuses this, the daemon is heard at the next tick. */
static void ask_for_signals(void)
{
    struct f_owner_ex owner = {F_OWNER_TID, sys_tid()};
    connection.signals_us = sys_call(SYS_fcntl, connection.fd, F_SETOWN_EX, &owner) == 0 &&
                            sys_call(SYS_fcntl, connection.fd, F_SETSIG, connection.signal) == 0 &&
                            sys_call(SYS_fcntl, connection.fd, F_SETFL, O_NONBLOCK | O_ASYNC) == 0;
}

int link_connect(bool urgent)
{
    if (link_is_up())
        return 0;
    int fd = urgent || sys_now() >= connection.next_attempt ? dial_daemon() : -ECONNREFUSED;
    if (fd < 0)
        return fd;
    connection.fd = fd;
    backlog.connections++;
    if (connection.signal)
        ask_for_signals();
    if (add_hello(&connection.output))
        return 0;
    link_close();
    return -ENOMEM;
}

struct pollfd link_events(void)
{
    return (struct pollfd){connection.fd, (short)(POLLIN | (connection.blocked ? POLLOUT : 0)), 0};
}

/* An unloaded module's files are held for as long as a batch may have to be sent again. */
static bool is_needed(const struct module *module)
{
    return module->loaded || module->last_batch > backlog.stored;
}

static void take_ack(const struct wire_ack *ack)
{
    connection.acknowledged = true;
    connection.watches_idle = ack->flags & WIRE_ACK_WATCHES_IDLE;
    connection.received = GREATER(ack->received, ack->stored);
    daemon_metrics_set(ack->metrics);
    backlog_release(ack->stored);
    MODULES_EACH (module)
        if (!is_needed(module) && module != connection.file_owner)
            module_close(module);
}

static bool take_frame(const struct wire_frame *frame, link_handler *handle)
{
    union {
        struct wire_ack ack;
        struct wire_control control;
    } fixed = {0};
    const char *body = (const char *)(frame + 1);
    size_t fixed_size = LESSER(frame->fixed_size, frame->size);
    bytes_copy(&fixed, body, LESSER(fixed_size, sizeof fixed));
    if (frame->type == WIRE_ACK)
        take_ack(&fixed.ack);
    return frame->type != WIRE_CONTROL ||
           handle(&fixed.control, body + fixed_size, frame->size - fixed_size);
}

static void take_frames(link_handler *handle)
{
    while (connection.input.size >= sizeof(struct wire_frame)) {
        const struct wire_frame *frame = (const void *)connection.input.bytes;
        size_t span = frame_span(frame);
        if (frame->size > WIRE_MAX_FRAME_SIZE || frame->fixed_size % WIRE_ALIGNMENT)
            link_close();
        else if (connection.input.size < span || !take_frame(frame, handle))
            return;
        else if (link_is_up())
            vector_consume(&connection.input, span);
    }
}

void link_read(link_handler *handle)
{
    for (long got = READ_SIZE; link_is_up() && got == READ_SIZE;) {
        got = connection.input.size <= WIRE_MAX_FRAME_SIZE + READ_SIZE &&
                      vector_reserve(&connection.input, READ_SIZE)
                  ? sys_call(SYS_read, connection.fd,
                             connection.input.bytes + connection.input.size, READ_SIZE)
                  : -ENOMEM;
        if (got > 0)
            connection.input.size += (size_t)got;
        take_frames(handle);
        if (got <= 0 && got != -EAGAIN)
            link_close();
    }
}

/* Returns how much the socket took. */
static size_t send_parts(struct iovec *parts, size_t count, const struct module *file_owner)
{
    struct {
        struct cmsghdr header;
        int fds[2];
    } rights = {{0, SOL_SOCKET, SCM_RIGHTS}, {0}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    if (file_owner) {
        rights.fds[0] = file_owner->file;
        rights.fds[1] = file_owner->debug_file;
        rights.header.cmsg_len = CMSG_LEN(sizeof(int) * (file_owner->debug_file >= 0 ? 2 : 1));
        message.msg_control = &rights;
        message.msg_controllen = sizeof rights;
    }
    long sent = sys_call(SYS_sendmsg, connection.fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    connection.blocked = sent == -EAGAIN;
    if (sent < 0 && sent != -EAGAIN && sent != -ETOOMANYREFS)
        link_close();
    return sent < 0 ? 0 : (size_t)sent;
}

static bool add_module(struct vector *out, const struct module *module,
                       const struct wire_module *wire)
{
    struct frame_writer writer = {out, false};
    size_t mark = frame_begin(&writer, WIRE_MODULE, wire, sizeof *wire);
    frame_add_text(&writer, module->path);
    char *image = writer.failed ? NULL : vector_extend(out, wire->image_size);
    if (image && wire->image_size)
        sys_peek(image, module->header, wire->image_size);
    writer.failed |= !image;
    frame_end(&writer, mark);
    return !writer.failed;
}

bool link_describe_stream(struct vector *out)
{
    bool added = add_hello(out);
    MODULES_EACH (module)
        if (added && backlog.needs_modules && is_needed(module))
            added = add_module(out, module, &module->wire);
    return added;
}

static bool queue_module(struct module *module)
{
    struct wire_module wire = module->wire;
    if (connection.acknowledged && module->file >= 0) {
        wire.flags |= WIRE_MODULE_HAS_FILE;
        wire.flags |= module->debug_file >= 0 ? WIRE_MODULE_HAS_DEBUG_FILE : 0;
        connection.file_owner = module;
    }
    bool added = add_module(&connection.output, module, &wire);
    module->sent = added;
    if (!added)
        link_close();
    return added;
}

static struct module *unsent_module(void)
{
    if (connection.mode != LINK_NORMAL && !backlog.needs_modules)
        return NULL;
    MODULES_EACH (module)
        if (!module->sent && !module->withheld && is_needed(module))
            return module;
    return NULL;
}

/* Each write may wake the daemon, so the batches share it unless a module must come first. */
static bool write_output_and_batches(void)
{
    bool takes_batches = backlog_is_midway() || (!connection.file_owner && !unsent_module());
    size_t output_size = connection.output.size;
    struct iovec parts[] = {
        {connection.output.bytes, output_size},
        {backlog.frames.bytes + backlog.written, backlog.frames.size - backlog.written}};
    size_t sent = send_parts(parts, takes_batches ? 2 : 1, connection.file_owner);
    if (!sent)
        return false;
    connection.file_owner = NULL;
    vector_consume(&connection.output, LESSER(sent, output_size));
    backlog.written += sent - LESSER(sent, output_size);
    return true;
}

/* A module's descriptors need a WIRE_ACK first, and a write that begins with it. */
static bool may_queue(const struct module *module)
{
    return !connection.file_owner &&
           (module->file < 0 || (!connection.output.size &&
                                 (connection.acknowledged || connection.mode == LINK_ENDING_NOW)));
}

/* False when nothing more can be written now. The output is empty while a batch is midway. */
static bool write_next(void)
{
    if (backlog_is_midway())
        return write_output_and_batches();
    struct module *module = unsent_module();
    if (module && may_queue(module))
        return queue_module(module);
    if (connection.output.size || (!module && backlog.written < backlog.frames.size))
        return write_output_and_batches();
    if (module || !connection.replies.size ||
        !vector_append(&connection.output, connection.replies.bytes, connection.replies.size))
        return false;
    connection.replies.size = 0;
    return true;
}

void link_write(void)
{
    while (link_is_up() && write_next())
        continue;
    backlog.drained = link_is_drained();
}

bool link_is_drained(void)
{
    return link_is_up() && !connection.output.size && !connection.replies.size &&
           backlog.written == backlog.frames.size && !unsent_module();
}

static void queue_reply(enum wire_type type, const void *fixed, size_t size)
{
    struct frame_writer writer = {&connection.replies, false};
    if (!link_is_up() || connection.replies.size >= MOST_REPLY_BYTES)
        return;
    size_t mark = frame_begin(&writer, type, fixed, size);
    refusals_take(type == WIRE_DONE ? &writer : NULL);
    frame_end(&writer, mark);
}

void link_reply(const struct wire_done *done)
{
    queue_reply(WIRE_DONE, done, sizeof *done);
}

void link_ask_for_receipt(void)
{
    queue_reply(WIRE_SYNC, NULL, 0);
}

bool link_ask_to_be_woken(int64_t interval_ns)
{
    if (!connection.watches_idle || !connection.signals_us || !link_is_drained())
        return false;
    struct wire_idle idle = {sys_clock(CLOCK_PROCESS_CPUTIME_ID), interval_ns};
    queue_reply(WIRE_IDLE, &idle, sizeof idle);
    bool queued = connection.replies.size;
    link_write();
    return queued && link_is_drained();
}

bool link_has_receipt(uint64_t batch)
{
    return connection.acknowledged && connection.received >= batch;
}

void link_set_mode(enum link_mode mode)
{
    connection.mode = mode;
}
