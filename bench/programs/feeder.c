/* Speaks the wire protocol as many busy agents would, faster than any could.
 *
 * usage: feeder SOCKET NAME AGENTS BATCHES SAMPLES STACKS even|skewed now|paced|past
 *
 * Each agent sends BATCHES batches of SAMPLES samples, 24 frames deep, at addresses in libc. They
 * go through STACKS different stacks in turn (even), or by Zipf's law (skewed). Batches go at once
 * (now), four a second (paced), or at once but dated four a second up to now (past). It then prints
 * "sent", and answers the daemon until its input ends. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "../../include/wire.h"

#define PERIOD_NS 250000000
#define SAMPLE_NS 10000000

enum {
    DEPTH = 24,
    OWN_FRAMES = 2,
    CALLEES = 6,
    SITES = 5000,
    MAX_AGENTS = 4096,
    MAX_SAMPLES = 4096
};

struct sample_frame {
    struct wire_frame header;
    struct wire_sample sample;
    uint64_t stack[DEPTH];
};

static struct {
    struct wire_frame header;
    struct wire_batch batch;
    struct wire_frame thread_header;
    struct wire_thread thread;
    struct sample_frame samples[MAX_SAMPLES];
} message;

static struct pollfd peers[MAX_AGENTS + 1];
static long agent_count;
static Dl_info libc;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct wire_frame header_of(enum wire_type type, size_t fixed_size, size_t tail_size)
{
    return (struct wire_frame){(uint32_t)(fixed_size + tail_size), type, (uint16_t)fixed_size};
}

static void send_all(int fd, const void *bytes, size_t size)
{
    if (write(fd, bytes, size) != (ssize_t)size)
        err(1, "write");
}

static uint64_t site(uint64_t key)
{
    uint64_t text = (uintptr_t)qsort - (uintptr_t)libc.dli_fbase;
    return WIRE_ADDRESS(1, text + (key * 0x9e3779b97f4a7c15U >> 40) % SITES * 200);
}

/* A tree of callers, in which each stack has a few frames that are its alone. */
static void make_stack(uint64_t *stack, uint64_t index)
{
    for (uint64_t level = 0, node = index; level < DEPTH; level++) {
        stack[level] = site(node * DEPTH + level);
        node /= level < OWN_FRAMES ? 1 : CALLEES;
    }
}

static void send_module(int fd)
{
    struct {
        struct wire_frame header;
        struct wire_module module;
        char path[256];
    } frame = {.header = header_of(WIRE_MODULE, sizeof frame.module, sizeof frame.path)};
    struct stat status;
    int file = open(libc.dli_fname, O_RDONLY);
    if (file < 0 || fstat(file, &status) != 0)
        err(1, "%s", libc.dli_fname);
    frame.module = (struct wire_module){.id = 1,
                                        .flags = WIRE_MODULE_HAS_FILE,
                                        .device = status.st_dev,
                                        .inode = status.st_ino,
                                        .file_size = (uint64_t)status.st_size,
                                        .modified_ns = status.st_mtim.tv_sec * 1000000000 +
                                                       status.st_mtim.tv_nsec};
    snprintf(frame.path, sizeof frame.path, "%s", libc.dli_fname);
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof file)];
    } control = {.header = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &file, sizeof file);
    struct msghdr sent = {.msg_iov = &(struct iovec){&frame, sizeof frame},
                          .msg_iovlen = 1,
                          .msg_control = &control,
                          .msg_controllen = sizeof control};
    if (sendmsg(fd, &sent, 0) < 0)
        err(1, "sendmsg");
    close(file);
}

static int join(const char *path, const char *name, int64_t started_ns)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        err(1, "%s", path);
    struct {
        struct wire_frame header;
        struct wire_hello hello;
        char texts[64];
    } frame = {.header = header_of(WIRE_HELLO, sizeof frame.hello, sizeof frame.texts),
               .hello = {WIRE_MAGIC, WIRE_VERSION, .started_ns = started_ns}};
    snprintf(frame.texts, sizeof frame.texts / 2, "%s", name);
    if (getrandom(frame.hello.token, WIRE_ID_SIZE, 0) < 0)
        err(1, "getrandom");
    send_all(fd, &frame, sizeof frame);
    send_module(fd);
    return fd;
}

/* Acknowledgements and orders are the same size. Returns whether the input is still open. */
static int answer_daemon(int timeout_ms)
{
    poll(peers, (nfds_t)agent_count + 1, timeout_ms);
    for (long i = 0; i < agent_count; i++) {
        struct {
            struct wire_frame header;
            struct wire_done done;
        } frame;
        while (peers[i].revents && recv(peers[i].fd, &frame, sizeof frame, MSG_DONTWAIT) > 0) {
            if (frame.header.type != WIRE_CONTROL)
                continue;
            frame.header.type = WIRE_DONE;
            frame.done.error = 0;
            send_all(peers[i].fd, &frame, sizeof frame);
        }
    }
    return !peers[agent_count].revents;
}

static void send_batch(int fd, uint64_t number, int64_t end_ns, size_t samples)
{
    size_t tail_size = sizeof message.thread_header + sizeof message.thread +
                       samples * sizeof(struct sample_frame);
    message.header = header_of(WIRE_BATCH, sizeof message.batch, tail_size);
    message.batch = (struct wire_batch){.number = number,
                                        .start_ns = end_ns - PERIOD_NS,
                                        .end_ns = end_ns,
                                        .end_realtime_ns = end_ns,
                                        .rate_hz = WIRE_DEFAULT_RATE};
    message.thread_header = header_of(WIRE_THREAD, sizeof message.thread, 0);
    message.thread = (struct wire_thread){.id = 1, .tid = 1, .user_ns = samples * SAMPLE_NS};
    send_all(fd, &message, sizeof message.header + message.header.size);
}

static void fill_samples(size_t samples, uint64_t stacks, int is_skewed)
{
    static uint64_t turn;
    for (struct sample_frame *frame = message.samples; frame < message.samples + samples; frame++) {
        uint64_t rank = is_skewed ? (uint64_t)pow((double)stacks, drand48()) : turn++;
        frame->header = header_of(WIRE_SAMPLE, sizeof frame->sample, sizeof frame->stack);
        frame->sample = (struct wire_sample){.amount = SAMPLE_NS, .count = 1, .thread = 1};
        make_stack(frame->stack, rank * 7919 % stacks);
    }
}

int main(int argc, char **argv)
{
    if (argc != 9 || !dladdr((void *)qsort, &libc))
        errx(2, "usage: see the top of feeder.c");
    agent_count = strtol(argv[3], NULL, 10);
    long batches = strtol(argv[4], NULL, 10), samples = strtol(argv[5], NULL, 10);
    if (agent_count > MAX_AGENTS || samples > MAX_SAMPLES)
        errx(2, "too many agents or samples");
    int is_past = !strcmp(argv[8], "past"), is_paced = !strcmp(argv[8], "paced");
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});

    int64_t start_ns = now_ns() - (is_past ? batches * PERIOD_NS : 0);
    for (long i = 0; i < agent_count; i++)
        peers[i] = (struct pollfd){.fd = join(argv[1], argv[2], start_ns), .events = POLLIN};
    peers[agent_count] = (struct pollfd){.fd = STDIN_FILENO, .events = POLLIN};
    for (long number = 1; number <= batches; number++) {
        int64_t due_ns = start_ns + number * PERIOD_NS;
        do
            answer_daemon(is_paced);
        while (is_paced && now_ns() < due_ns);
        for (long i = 0; i < agent_count; i++) {
            fill_samples((size_t)samples, strtoull(argv[6], NULL, 10), !strcmp(argv[7], "skewed"));
            send_batch(peers[i].fd, (uint64_t)number, is_past ? due_ns : now_ns(), (size_t)samples);
        }
    }
    puts("sent");
    fflush(stdout);
    while (answer_daemon(-1))
        continue;
    return 0;
}
