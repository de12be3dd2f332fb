/* Runs a daemon's loop from the test's thread, and feeds it through socket pairs. */
#include "tests/unit/daemon/embedded.h"

#include <ftw.h>
#include <stdio.h>

#include "daemon/control/pending.h"
#include "lib/base/cleanup.h"

enum { LONGEST_TALK_SECONDS = 20 };

void embedded_prepare(struct embedded *embedded)
{
    *embedded = (struct embedded){0};
    /* In memory if possible, since some tests make hundreds of stores. */
    snprintf(embedded->dir, sizeof embedded->dir, "%s/gprofd-test-XXXXXX",
             access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
    struct error error;
    if (!mkdtemp(embedded->dir) ||
        !socket_dir_find(&embedded->settings.sockets, embedded->dir, &error))
        abort();
    embedded->settings.socket_dir = embedded->settings.state_dir = embedded->dir;
    embedded->settings.retention_ns = 100 * HOUR;
    embedded->settings.max_disk = 100 << 20;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status, (void)kind, (void)where;
    return remove(path);
}

void embedded_remove(struct embedded *embedded)
{
    if (nftw(embedded->dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        abort();
}

bool embedded_open(struct embedded *embedded, struct error *error)
{
    embedded->daemon = (struct daemon){0};
    return daemon_open(&embedded->daemon, &embedded->settings, &(struct activation){{-1, -1, -1}},
                       false, error);
}

bool embedded_close(struct embedded *embedded)
{
    struct error error;
    return daemon_close(&embedded->daemon, &error);
}

/* False once the daemon has closed its end. */
static bool take_answer(int fd, struct buffer *answer)
{
    char bytes[4096];
    ssize_t size;
    while ((size = read(fd, bytes, sizeof bytes)) > 0)
        if (answer)
            buffer_append(answer, bytes, (size_t)size);
    return size < 0 && errno == EAGAIN;
}

void embedded_talk(struct embedded *embedded, enum socket_role role, struct bytes bytes,
                   struct buffer *answer)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0 ||
        write(ends[0], bytes.data, bytes.size) != (ssize_t)bytes.size)
        abort();
    AUTO_CLOSE int fd = ends[0];
    shutdown(fd, SHUT_WR);
    /* No process has this pid, so a stream ends with its connection. */
    struct ucred peer = {.pid = INT32_MAX, .uid = geteuid()};
    if (role == CONTROL_SOCKET)
        clients_adopt(&embedded->daemon.clients, ends[1], peer);
    else
        agents_adopt(&embedded->daemon.agents, ends[1], peer);
    for (int64_t start_ns = monotonic_ns(); take_answer(fd, answer);) {
        if (monotonic_ns() - start_ns > LONGEST_TALK_SECONDS * SECOND)
            abort();
        event_base_loop(embedded->daemon.loop.base, EVLOOP_ONCE);
        requests_end_wait_for_exit(&embedded->daemon.requests);
    }
}

json_t *embedded_ask(struct embedded *embedded, const char *request)
{
    AUTO_BUFFER struct buffer answer = {0};
    embedded_talk(embedded, CONTROL_SOCKET, (struct bytes){request, strlen(request)}, &answer);
    return json_loads(buffer_text(&answer), 0, NULL);
}

void wire_add_frame(struct buffer *out, enum wire_type type, const void *fixed, size_t fixed_size,
                    struct bytes tail)
{
    struct wire_frame header = {(uint32_t)(fixed_size + tail.size), type, (uint16_t)fixed_size};
    buffer_append(out, &header, sizeof header);
    buffer_append(out, fixed, fixed_size);
    buffer_append(out, tail.data, tail.size);
    buffer_repeat(out, 0, frame_span(&header) - sizeof header - header.size);
}

#define BYTES_OF(value) ((struct bytes){(const char *)&(value), sizeof(value)})

void wire_add_hello(struct buffer *out, uint64_t number)
{
    static const char texts[] = "test\0/bin/test\0tier=web\0/system.slice/test.service";
    struct wire_hello hello = {.magic = WIRE_MAGIC,
                               .version = WIRE_VERSION,
                               .token = {[WIRE_ID_SIZE - 1] = 1},
                               .flags = WIRE_HELLO_FIRST_PROCESS};
    memcpy(hello.token, &number, sizeof number);
    memcpy(hello.stream, &number, sizeof number);
    wire_add_frame(out, WIRE_HELLO, &hello, sizeof hello, BYTES_OF(texts));
}

static void add_batch(struct buffer *out, uint64_t number, bool is_last)
{
    static const char label[] = "route\0/search";
    struct wire_thread thread = {.id = 1, .tid = 1, .user_ns = 10 * MILLISECOND, .name = "main"};
    struct wire_labels labels = {.id = 1, .count = 1};
    struct wire_sample sample = {.amount = 10 * MILLISECOND, .count = 1, .thread = 1, .labels = 1};
    uint64_t stack[] = {WIRE_ADDRESS(1, 0x100 * number), WIRE_ADDRESS(1, 0x10)};
    struct wire_counts counts = {.thread = 1};
    struct wire_arc arc = {stack[1], stack[0], 7};
    AUTO_BUFFER struct buffer parts = {0};
    wire_add_frame(&parts, WIRE_THREAD, &thread, sizeof thread, (struct bytes){0});
    wire_add_frame(&parts, WIRE_LABELS, &labels, sizeof labels, BYTES_OF(label));
    wire_add_frame(&parts, WIRE_SAMPLE, &sample, sizeof sample, BYTES_OF(stack));
    wire_add_frame(&parts, WIRE_ARCS, &counts, sizeof counts, BYTES_OF(arc));

    /* Seconds apart, so that each has a slice of its own. */
    struct wire_batch batch = {.number = number,
                               .end_ns = SECOND,
                               .end_realtime_ns = realtime_ns() - MINUTE + (int64_t)number * SECOND,
                               .rate_hz = WIRE_DEFAULT_RATE,
                               .flags = is_last ? WIRE_BATCH_EXIT : 0};
    wire_add_frame(out, WIRE_BATCH, &batch, sizeof batch, (struct bytes){parts.data, parts.size});
}

void wire_add_work(struct buffer *out, uint64_t count)
{
    struct wire_module module = {.id = 1, .flags = WIRE_MODULE_EXECUTABLE | WIRE_MODULE_HOOKED};
    wire_add_frame(out, WIRE_MODULE, &module, sizeof module, BYTES_OF("/bin/test"));
    for (uint64_t number = 1; number <= count; number++)
        add_batch(out, number, number == count);
}
