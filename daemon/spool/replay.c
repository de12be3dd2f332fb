/* Passes a spooled file's frames through the checks that a connection's go through. */
#include "daemon/spool/replay.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/agents/dispatch.h"
#include "daemon/agents/order.h"
#include "daemon/ingest/lost_batches.h"
#include "daemon/runs/stream.h"
#include "lib/base/cleanup.h"
#include "spool_format.h"

struct replay {
    struct agents *agents;
    uid_t owner;
    struct buffer bytes;
    struct reader frames; /* after the greeting */
    struct spool_header header;
    struct hello hello;
    struct run *run;
    struct module_map modules;
};

static void free_replay(struct replay *replay)
{
    buffer_free(&replay->bytes);
    module_map_free(&replay->modules);
}

/* A link would let one user pass off another's file as that user's. */
static bool load(struct replay *replay, int folder, const char *name, int64_t most,
                 struct error *error)
{
    struct stat status;
    AUTO_CLOSE int fd =
        openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_set(error, ERROR_FAILED, "it cannot be opened: %s", strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1)
        return error_set(error, ERROR_BAD_FILE, "it is not a regular file with one name");
    replay->owner = status.st_uid;
    size_t size = (size_t)earlier(status.st_size, most);
    void *room = buffer_extend(&replay->bytes, size);
    if (!room)
        return error_no_memory(error);
    return read(fd, room, size) == (ssize_t)size ||
           error_set(error, ERROR_BAD_FILE, "it could not be read to its end");
}

static bool admit(struct replay *replay, struct error *error)
{
    struct frame frame;
    replay->frames = reader_of(replay->bytes.data, replay->bytes.size);
    reader_copy(&replay->frames, &replay->header, sizeof replay->header);
    if (replay->frames.failed || replay->header.magic != SPOOL_MAGIC ||
        !frame_next(&replay->frames, &frame) || frame.tail.left > MAX_HELLO_SIZE)
        return error_set(error, ERROR_BAD_FILE, "no agent wrote it");
    if (!frame_read_hello(frame, &replay->hello, error))
        return false;
    replay->run = dispatch_find_run(replay->agents->runs, replay->owner, &replay->hello, error);
    return replay->run;
}

static bool is_described(const struct stat *status, const struct wire_module *module)
{
    return S_ISREG(status->st_mode) && status->st_dev == module->device &&
           status->st_ino == module->inode && (uint64_t)status->st_size == module->file_size &&
           status->st_mtim.tv_sec == module->modified_ns / SECOND &&
           status->st_mtim.tv_nsec == module->modified_ns % SECOND;
}

/* A file cannot carry descriptors, so we open the path. It must be the very file that the process
 * described, and one that its user could have sent: our own rights are not theirs. */
static int open_module(const struct module_frame *module, uid_t user)
{
    struct stat status;
    AUTO_CLOSE int found = module->path[0] == '/' ? open(module->path, O_PATH | O_CLOEXEC) : -1;
    if (found < 0 || fstat(found, &status) != 0 || !is_described(&status, &module->fixed))
        return -1;
    if (user != 0 && user != geteuid() && user != status.st_uid && !(status.st_mode & S_IROTH))
        return -1;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", found);
    return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static bool apply_frame(struct replay *replay, struct stream *stream, struct frame frame,
                        struct error *error)
{
    struct agents *agents = replay->agents;
    struct module_frame module;
    switch (frame.type) {
    case WIRE_MODULE:
        return frame_read_module(frame, &module, error) &&
               ingest_module(stream, &replay->modules, agents->modules, &module,
                             open_module(&module, replay->owner), -1, error);
    case WIRE_STORED:
        return lost_batches_take(stream, &replay->modules, frame, &agents->scratch, error);
    case WIRE_BATCH:
        return ingest_batch(stream, &replay->modules, frame, &agents->scratch, error);
    default:
        stream->sends_unknown_frames = true;
        return true;
    }
}

static bool apply_frames(struct replay *replay, struct stream *stream, struct error *error)
{
    for (struct frame frame; frame_next(&replay->frames, &frame);) {
        if (frame.fixed_size + frame.tail.left > WIRE_MAX_FRAME_SIZE)
            return error_set(error, ERROR_LIMIT, "a frame is over %d bytes", WIRE_MAX_FRAME_SIZE);
        if (!apply_frame(replay, stream, frame, error))
            return false;
    }
    return !replay->frames.failed || error_set(error, ERROR_BAD_FILE, "it is cut short");
}

/* 0 for a process in another namespace, as on the socket when it cannot be seen from here. */
static uint32_t pid_seen_from_here(const struct spool_header *header)
{
    struct stat own;
    bool is_same = stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == header->pid_namespace;
    return is_same && header->pid <= INT32_MAX ? header->pid : 0;
}

bool replay_check(struct agents *agents, int folder, const char *name, struct error *error)
{
    CLEANUP(free_replay) struct replay replay = {.agents = agents};
    return load(&replay, folder, name, MAX_HELLO_SIZE, error) && admit(&replay, error);
}

bool replay_file(struct agents *agents, int folder, const char *name, struct error *error)
{
    CLEANUP(free_replay) struct replay replay = {.agents = agents};
    if (!load(&replay, folder, name, SPOOL_MAX_USER_SIZE, error) || !admit(&replay, error))
        return false;
    struct random_id wire_id;
    memcpy(&wire_id, replay.hello.fixed.stream, sizeof wire_id);
    struct stream *stream = stream_find(agents->runs, replay.run->row.id, &wire_id);

    /* Its exec failed, or its connection has yet to be read to the end. */
    if (stream && stream->agent)
        return apply_frames(&replay, stream, error);

    uint32_t pid = stream ? stream->row.pid : pid_seen_from_here(&replay.header);
    stream = dispatch_join_run(replay.run, &replay.hello, pid, false, error);
    if (!stream)
        return false;
    bool is_applied = apply_frames(&replay, stream, error);
    orders_take_back(stream);
    stream_disconnect(stream);
    return is_applied;
}
