/* Moves bytes and descriptors between agents and the daemon, and cuts the bytes into frames. */
#include "daemon/agents/agent.h"

#include <poll.h>

#include "daemon/agents/dispatch.h"
#include "daemon/agents/order.h"
#include "daemon/base/log.h"
#include "daemon/base/receive.h"
#include "daemon/modules/module_store.h"
#include "daemon/runs/stream.h"
#include "lib/base/cleanup.h"

enum {
    READ_SIZE = 256 << 10,
    /* More than a socket holds, so that draining sees all that was sent, and yet ends. */
    MAX_DRAINED_SIZE = 4 << 20,
    MAX_DRAINING_READS = 4096,
};

bool agents_init(struct agents *agents, struct event_base *base, struct error *error)
{
    TAILQ_INIT(&agents->all);
    idle_watch_init(&agents->idle_watch, base);
    agents->read_buffer = malloc(READ_SIZE);
    return agents->read_buffer || error_no_memory(error);
}

int agent_take_file(struct agent *agent)
{
    if (!agent->file_count)
        return -1;
    int fd = agent->files[0];
    memmove(agent->files, agent->files + 1, --agent->file_count * sizeof fd);
    return fd;
}

/* Closes all but the last `most`, and those too if they would take the user over the cap. */
static void keep_waiting_files(struct agent *agent, size_t most)
{
    struct user *user = agent->user;
    user->waiting_files -= agent->waiting_files;
    while (agent->file_count > (user->waiting_files + most > MAX_USER_WAITING_FILES ? 0 : most))
        close(agent_take_file(agent));
    agent->waiting_files = agent->file_count;
    user->waiting_files += agent->waiting_files;
}

static void leave_stream(struct agent *agent)
{
    idle_watch_remove(agent);
    orders_take_back(agent->stream);
    stream_disconnect(TAKE(agent->stream));
    agent->user->agents--;
    agent->user->unidentified++;
}

static void close_agent(struct agent *agent)
{
    struct agents *agents = agent->agents;
    if (agent->stream)
        leave_stream(agent);
    agent->user->unidentified--;
    user_hold(agent->user, &agent->held_size, 0);
    timer_stop(&agent->deadline);
    event_del(&agent->readable);
    event_del(&agent->writable);
    close(agent->fd);
    keep_waiting_files(agent, 0);
    module_map_free(&agent->modules);
    buffer_free(&agent->input);
    buffer_free(&agent->output);
    TAILQ_REMOVE(&agents->all, agent, link);
    free(agent);
    connections_remove_one(agents->connections);
}

static void refuse(struct agent *agent, const char *reason)
{
    log_peer("closed the connection of pid %d (user %u): %s", (int)agent->peer.pid,
             (unsigned)agent->peer.uid, reason);
    agent->agents->connections->refused++;
    close_agent(agent);
}

void agent_supersede(struct agent *agent)
{
    /* Whatever it has not delivered, the agent sends again on the new connection. */
    leave_stream(agent);
    agent->is_superseded = true;
    shutdown(agent->fd, SHUT_RDWR);
}

static void write_output(struct agent *agent)
{
    struct buffer *output = &agent->output;
    ssize_t sent = output->failed ? -1 : send(agent->fd, output->data, output->size, MSG_NOSIGNAL);
    bool is_broken = output->failed || (sent < 0 && errno != EAGAIN);
    if (sent > 0) {
        memmove(output->data, output->data + sent, output->size - (size_t)sent);
        output->size -= (size_t)sent;
    }
    if (!is_broken && output->size)
        is_broken = output->size > MAX_AGENT_OUTPUT || event_add(&agent->writable, NULL) != 0;
    /* What the agent has sent can still be read, and then the connection ends. */
    if (is_broken)
        shutdown(agent->fd, SHUT_RDWR);
    if (is_broken || !output->size)
        buffer_free(output);
}

void agent_send(struct agent *agent, enum wire_type type, const void *fixed, size_t fixed_size,
                struct bytes tail)
{
    struct wire_frame header = {(uint32_t)(fixed_size + tail.size), type, (uint16_t)fixed_size};
    idle_watch_remove(agent);
    buffer_append(&agent->output, &header, sizeof header);
    buffer_append(&agent->output, fixed, fixed_size);
    buffer_append(&agent->output, tail.data, tail.size);
    buffer_repeat(&agent->output, 0, frame_span(&header) - sizeof header - header.size);
    write_output(agent);
}

static uint64_t bits_below(unsigned limit)
{
    return UINT64_MAX >> (64 - limit);
}

void agent_acknowledge(struct agent *agent)
{
    struct wire_ack ack = {.received = agent->stream->row.batch,
                           .stored = agent->stream->stored_batch,
                           .flags = agent->peer.pid > 0 ? WIRE_ACK_WATCHES_IDLE : 0,
                           .metrics = bits_below(METRIC_COUNT),
                           .operations = bits_below(WIRE_OP_LIMIT) - bits_below(WIRE_OP_FLUSH),
                           .module_kinds = bits_below(MODULE_KIND_COUNT)};
    size_t size = agent->wants_ack_flags ? sizeof ack : offsetof(struct wire_ack, flags);
    agent_send(agent, WIRE_ACK, &ack, size, (struct bytes){0});
}

static ssize_t receive(struct agent *agent, void *bytes, size_t size)
{
    return receive_with_files(agent->fd, bytes, size, agent->files, &agent->file_count,
                              MAX_QUEUED_FILES);
}

/* Handles the whole frames at the start of `in`. */
static bool take_frames(struct agent *agent, struct reader *in, struct error *error)
{
    while (in->left >= sizeof(struct wire_frame)) {
        const struct wire_frame *header = (const void *)in->next;
        unsigned limit = agent->stream ? WIRE_MAX_FRAME_SIZE : MAX_HELLO_SIZE;
        if (header->size > limit)
            return error_set(error, ERROR_LIMIT, "a frame claims %u bytes, and the limit is %u",
                             header->size, limit);
        if (frame_span(header) > in->left)
            break;
        struct frame frame;
        if (!frame_next(in, &frame))
            return error_set(error, ERROR_BAD_FILE, "a frame's sizes disagree");
        if (!dispatch_frame(agent, frame, error))
            return false;
    }
    return true;
}

/* The rest of a frame that has begun goes straight to its start. Anything else is read into the
 * buffer that all share, so an idle connection holds none. */
static ssize_t receive_frames(struct agent *agent, struct reader *in)
{
    struct buffer *input = &agent->input;
    if (!input->size) {
        ssize_t size = receive(agent, agent->agents->read_buffer, READ_SIZE);
        *in = reader_of(agent->agents->read_buffer, size > 0 ? (size_t)size : 0);
        return size;
    }
    size_t known = input->size, whole = sizeof(struct wire_frame);
    if (known >= whole)
        whole = frame_span((const void *)input->data);
    size_t wanted = whole - known < READ_SIZE ? whole - known : READ_SIZE;
    void *room = buffer_extend(input, wanted);
    ssize_t size = room ? receive(agent, room, wanted) : 0;
    buffer_truncate(input, known + (size > 0 ? (size_t)size : 0));
    *in = reader_of(input->data, input->size);
    return size;
}

static bool take_bytes(struct agent *agent, struct reader in, struct error *error)
{
    struct buffer *input = &agent->input;
    if (!take_frames(agent, &in, error))
        return false;
    if (!in.left)
        buffer_free(input);
    else if (!input->size)
        buffer_append(input, in.next, in.left);
    if (input->failed)
        return error_no_memory(error);
    /* Only a module that has not all arrived has a use for descriptors, and for two at most. */
    keep_waiting_files(agent, agent->stream && input->size ? 2 : 0);
    return user_hold(agent->user, &agent->held_size,
                     input->size + agent->output.size + agent->modules.size) ||
           error_set(error, ERROR_LIMIT, "user %u's connections hold over %d MiB",
                     (unsigned)agent->user->uid, MAX_USER_HELD_SIZE >> 20);
}

/* False if the connection is gone. */
static bool read_input(struct agent *agent, int reads)
{
    struct error error;
    for (size_t total = 0; reads-- && total < MAX_DRAINED_SIZE;) {
        struct reader in;
        ssize_t size = receive_frames(agent, &in);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (size <= 0 || agent->is_superseded) {
            close_agent(agent);
            return false;
        }
        if (!take_bytes(agent, in, &error)) {
            refuse(agent, error.message);
            return false;
        }
        total += (size_t)size;
    }
    if (agent->stream)
        orders_send(agent->stream);
    return true;
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct agent *agent = context;
    if (what & EV_READ)
        read_input(agent, 1);
    else if (agent->output.size)
        write_output(agent);
}

static void on_silence(void *context)
{
    struct agent *agent = context;
    if (read_input(agent, 1) && !agent->stream)
        refuse(agent, "it did not say who it is");
}

bool agents_evict_unidentified(struct agents *agents, const struct user *user)
{
    struct agent *agent;
    TAILQ_FOREACH (agent, &agents->all, link) {
        if (!agent->stream && (!user || agent->user == user)) {
            refuse(agent, "it had not said who it is, and others were waiting");
            return true;
        }
    }
    return false;
}

void agents_adopt(struct agents *agents, int fd, struct ucred peer)
{
    struct user *user = users_find_or_add(agents->runs->users, peer.uid);
    struct agent *agent = user ? malloc(sizeof *agent) : NULL;
    if (!agent) {
        close(fd);
        return;
    }
    if (user->unidentified >= MAX_USER_UNIDENTIFIED)
        agents_evict_unidentified(agents, user);
    *agent = (struct agent){.agents = agents, .fd = fd, .peer = peer, .user = user};
    user->unidentified++;
    agents->connections->count++;
    TAILQ_INSERT_TAIL(&agents->all, agent, link);
    event_assign(&agent->readable, agents->runs->loop->base, fd, EV_READ | EV_PERSIST, on_ready,
                 agent);
    event_assign(&agent->writable, agents->runs->loop->base, fd, EV_WRITE, on_ready, agent);
    timer_init(&agent->deadline, agents->runs->loop->base, on_silence, agent);
    timer_start(&agent->deadline, GREETING_SECONDS * SECOND);
    if (event_add(&agent->readable, NULL) != 0)
        refuse(agent, "out of memory");
    else
        read_input(agent, MAX_DRAINING_READS);
}

void agents_drain(struct agents *agents)
{
    AUTO_ARRAY ARRAY(struct pollfd) polled = {0};
    struct agent *agent;
    TAILQ_FOREACH (agent, &agents->all, link)
        if (!ARRAY_PUSH(&polled, (struct pollfd){.fd = agent->fd, .events = POLLIN}))
            break;
    poll(polled.items, polled.count, 0);
    /* Reading one connection closes no other. */
    agent = TAILQ_FIRST(&agents->all);
    for (size_t i = 0; agent; i++) {
        struct agent *next = TAILQ_NEXT(agent, link);
        if (i >= polled.count || polled.items[i].revents)
            read_input(agent, MAX_DRAINING_READS);
        agent = next;
    }
}

void agents_catch_up(struct agents *agents)
{
    agents->connections->accept_waiting_agents(agents->connections->context);
    agents_drain(agents);
}

bool agents_list_modules(const struct agents *agents, struct module_keys *keys)
{
    const struct agent *agent;
    TAILQ_FOREACH (agent, &agents->all, link)
        ARRAY_EACH (module, &agent->modules.modules)
            if (!ARRAY_PUSH(&keys->list, module->file))
                return false;
    return true;
}

void agents_ask_for_deleted_modules(struct agents *agents)
{
    const struct agent *agent;
    TAILQ_FOREACH (agent, &agents->all, link)
        ARRAY_EACH (module, &agent->modules.modules)
            if (module_store_was_deleted(agents->modules, &module->file))
                shutdown(agent->fd, SHUT_RDWR);
}

void agents_close_all(struct agents *agents)
{
    for (struct agent *agent = TAILQ_FIRST(&agents->all), *next; agent; agent = next) {
        next = TAILQ_NEXT(agent, link);
        shutdown(agent->fd, SHUT_RD);
        if (read_input(agent, MAX_DRAINING_READS))
            close_agent(agent);
    }
}

void agents_free(struct agents *agents)
{
    agents_close_all(agents);
    idle_watch_stop(&agents->idle_watch);
    ingest_scratch_free(&agents->scratch);
    free(agents->read_buffer);
}
