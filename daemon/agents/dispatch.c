/* Admits an agent to a run, and passes on what it sends. */
#include "daemon/agents/dispatch.h"

#include <fcntl.h>
#include <stdio.h>

#include "daemon/agents/loans.h"
#include "daemon/agents/order.h"
#include "daemon/ingest/lost_batches.h"
#include "daemon/runs/labels.h"
#include "daemon/runs/stream.h"
#include "lib/base/cleanup.h"

/* From inside a cgroup namespace, a process does not see its container's name, and we may. */
static void add_labels_seen_from_here(struct buffer *labels, pid_t pid)
{
    char path[32], cgroup[WIRE_MAX_TEXT];
    snprintf(path, sizeof path, "/proc/%d/cgroup", (int)pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, cgroup, sizeof cgroup - 1);
    cgroup[size > 0 ? size : 0] = '\0';
    labels_add_cgroup(labels, cgroup);
}

static bool label_run(struct run *run, const struct hello *hello, pid_t pid)
{
    AUTO_BUFFER struct buffer labels = {0};
    if (run->row.labels.size)
        buffer_append(&labels, run->row.labels.data, run->row.labels.size);
    else
        labels_add_list(&labels, hello->labels);
    labels_add_cgroup(&labels, hello->cgroup);
    if (pid)
        add_labels_seen_from_here(&labels, pid);
    return run_set_labels(run, &labels);
}

struct run *dispatch_find_run(struct runs *runs, uid_t user, const struct hello *hello,
                              struct error *error)
{
    struct random_id token;
    memcpy(&token, hello->fixed.token, sizeof token);
    struct run *run = run_with_token(runs, &token);
    if (run)
        return run;
    if (settings_serve_user(runs->settings, user))
        return run_begin(runs, user, &token, hello->name, error);
    error_format(error, ERROR_DENIED, "this daemon serves only user %u; see --system",
                 (unsigned)geteuid());
    return NULL;
}

struct stream *dispatch_join_run(struct run *run, const struct hello *hello, uint32_t pid,
                                 bool is_peer, struct error *error)
{
    if (!run->row.joined && !label_run(run, hello, is_peer ? (pid_t)pid : 0)) {
        (void)error_no_memory(error);
        return NULL;
    }
    struct stream *stream = stream_connect(run, &hello->fixed, pid, hello->executable, error);
    run->row.joined |= stream != NULL;
    return stream;
}

static bool check_room(const struct agents *agents, const struct user *owner, struct error *error)
{
    size_t capacity = agents->connections->capacity;
    size_t limit = capacity - capacity / 16 - 1; /* the rest is for clients */
    if (agents->runs->connected >= limit)
        return error_set(error, ERROR_LIMIT,
                         "there are descriptors for only %zu agents: raise the daemon's limit on "
                         "open files",
                         limit);
    limit = agents->runs->settings->system ? limit / 2 : limit;
    limit = limit < MAX_USER_AGENTS ? limit : MAX_USER_AGENTS;
    return owner->agents < limit ||
           error_set(error, ERROR_LIMIT, "user %u has %zu agents, which is the most allowed",
                     (unsigned)owner->uid, limit);
}

static bool admit(struct agent *agent, struct frame frame, struct error *error)
{
    struct hello hello;
    struct run *run = frame_read_hello(frame, &hello, error)
                          ? dispatch_find_run(agent->agents->runs, agent->peer.uid, &hello, error)
                          : NULL;
    if (!run)
        return false;
    struct random_id wire_id;
    memcpy(&wire_id, hello.fixed.stream, sizeof wire_id);
    struct stream *stream = stream_find(run->runs, run->row.id, &wire_id);
    if (stream && stream->agent)
        agent_supersede(stream->agent);
    if (!check_room(agent->agents, run->owner, error))
        return false;
    stream = dispatch_join_run(run, &hello, (uint32_t)agent->peer.pid, true, error);
    if (!stream)
        return false;

    user_hold(agent->user, &agent->held_size, 0);
    agent->user->unidentified--;
    agent->user = run->owner;
    agent->user->agents++;
    agent->stream = stream;
    agent->wants_ack_flags = hello.fixed.flags & WIRE_HELLO_WANTS_ACK_FLAGS;
    stream->agent = agent;
    timer_stop(&agent->deadline);
    if (!orders_catch_up(stream))
        return error_no_memory(error);
    agent_acknowledge(agent);
    return true;
}

static bool define_module(struct agent *agent, struct frame frame, struct error *error)
{
    struct module_frame module;
    if (!frame_read_module(frame, &module, error))
        return false;
    int file = module.fixed.flags & WIRE_MODULE_HAS_FILE ? agent_take_file(agent) : -1;
    int debug_file = module.fixed.flags & WIRE_MODULE_HAS_DEBUG_FILE ? agent_take_file(agent) : -1;
    return ingest_module(agent->stream, &agent->modules, agent->agents->modules, &module, file,
                         debug_file, error);
}

bool dispatch_frame(struct agent *agent, struct frame frame, struct error *error)
{
    struct wire_done done;
    struct wire_idle idle;
    if (!agent->stream && (frame.type == WIRE_LEND_FILE || frame.type == WIRE_LEND_SOCKET)) {
        loans_take(agent, frame);
        return true;
    }
    if (!agent->stream)
        return admit(agent, frame, error);
    switch (frame.type) {
    case WIRE_STORED:
        return lost_batches_take(agent->stream, &agent->modules, frame, &agent->agents->scratch,
                                 error);
    case WIRE_BATCH:
        lost_batches_check_batch(agent->stream, frame);
        return ingest_batch(agent->stream, &agent->modules, frame, &agent->agents->scratch, error);
    case WIRE_MODULE:
        return define_module(agent, frame, error);
    case WIRE_DONE:
        frame_structure(&frame, &done, sizeof done);
        lost_batches_check_answer(agent->stream);
        orders_answered(agent->stream, &done, frame.tail);
        return true;
    case WIRE_SYNC:
        orders_send(agent->stream);
        agent_acknowledge(agent);
        return true;
    case WIRE_IDLE:
        frame_structure(&frame, &idle, sizeof idle);
        idle_watch_add(&agent->agents->idle_watch, agent, &idle);
        return true;
    case WIRE_HELLO:
        return error_set(error, ERROR_BAD_FILE, "it greeted twice");
    default:
        agent->stream->sends_unknown_frames = true;
        return true;
    }
}
