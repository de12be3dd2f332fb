/* Opens a thread's perf event, and decodes its buffer. Runs in the sender. */
#include "agent/sources/kernel/event.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/base/own_memory.h"
#include "agent/sources/source.h"

enum {
    /* A sample's size must fit 16 bits, with its registers and the kernel's stack. */
    SAMPLE_OVERHEAD = 1536,
    SHALLOW_SAMPLE = 16 << 10,
    DEEP_SAMPLE = 64 << 10,

    FEWEST_SAMPLES = 4,
    USUAL_SAMPLES = 16,
    MOST_BUFFER_BYTES = 4 << 20,
    BUFFERS_PER_SECOND = 8,
    ROOMY_BUFFERS_PER_SECOND = 2,
    READS_PER_BUFFER = 3,
    AMPLE_MARGIN_NS = 240 * NS_PER_MS,

    /* Periods are this many millionths short, so that no loop of a round length keeps in step. */
    PERIOD_SHIFT = 16181,
};

/* The DWARF number of each register in a sample, in the kernel's order. */
#ifdef __x86_64__
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
static const uint8_t register_numbers[] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                           8, 9, 10, 11, 12, 13, 14, 15};
#else
#define SAMPLED_REGISTERS UINT64_C(0x1ffffffff)
static const uint8_t register_numbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                           11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                           22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
#endif

static size_t sample_bytes(const struct event_shape *shape)
{
    return shape->stack_bytes + SAMPLE_OVERHEAD;
}

struct event_shape event_shape_for(uint32_t hz, bool has_deep_stacks, bool is_roomy)
{
    size_t sample = has_deep_stacks ? DEEP_SAMPLE : SHALLOW_SAMPLE, buffer = sample * USUAL_SAMPLES;
    size_t wanted = hz / (is_roomy ? ROOMY_BUFFERS_PER_SECOND : BUFFERS_PER_SECOND);
    while (buffer < MOST_BUFFER_BYTES && buffer / sample < wanted)
        buffer *= 2;
    int64_t period_ns = (NS_PER_SECOND - (int64_t)PERIOD_SHIFT * 1000) / hz;
    return (struct event_shape){period_ns, (uint32_t)(sample - SAMPLE_OVERHEAD), buffer};
}

static int open_descriptor(int tid, const struct event_shape *shape)
{
    struct perf_event_attr wanted;
    bytes_zero(&wanted, sizeof wanted);
    kernel_frames_describe(&wanted);
    wanted.sample_period = (uint64_t)shape->period_ns;
    wanted.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    wanted.exclude_callchain_user = true;
    wanted.sample_regs_user = SAMPLED_REGISTERS;
    wanted.sample_stack_user = shape->stack_bytes;
    if (sys_call(SYS_prctl, PR_GET_SECCOMP) > 0)
        return -KERNEL_FRAMES_UNDER_SECCOMP;
    int fd = (int)sys_call(SYS_perf_event_open, &wanted, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd == -ENOSYS ? -ENODEV : fd; /* ENOSYS would mean an agent that lacks the order */
}

int event_probe(void)
{
    struct event_shape shape = event_shape_for(1, false, false);
    int fd = open_descriptor(0, &shape);
    sys_close(fd);
    return LESSER(fd, 0);
}

/* The kernel limits what each user may have of this memory. */
static bool map_buffer(struct event *event)
{
    struct event_shape *shape = &event->shape;
    for (; shape->buffer_bytes >= FEWEST_SAMPLES * sample_bytes(shape); shape->buffer_bytes /= 2) {
        size_t size = sys_page_size() + shape->buffer_bytes;
        long address =
            sys_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, event->fd, 0);
        if (address > 0) {
            event->page = (void *)address;
            own_memory_add(event->page, size);
            return true;
        }
    }
    return false;
}

int event_open(struct event *event, int tid, struct event_shape shape)
{
    *event = (struct event){.fd = open_descriptor(tid, &shape), .shape = shape};
    if (event->fd < 0)
        return event->fd;
    struct f_owner_ex sender = {F_OWNER_TID, sys_tid()};
    if (sys_call(SYS_fcntl, event->fd, F_SETSIG, WAKE_SIGNAL) < 0 ||
        sys_call(SYS_fcntl, event->fd, F_SETOWN_EX, &sender) < 0 || !map_buffer(event)) {
        sys_close(event->fd);
        return -ENOMEM;
    }
    event_set_waking(event, true);
    return 0;
}

void event_close(struct event *event)
{
    event_set_waking(event, false);
    sys_unmap(event->page, sys_page_size() + event->shape.buffer_bytes);
    sys_close(event->fd);
}

void event_set_waking(struct event *event, bool wakes_sender)
{
    if (wakes_sender != event->wakes_sender &&
        sys_call(SYS_fcntl, event->fd, F_SETFL, wakes_sender ? O_ASYNC : 0) == 0)
        event->wakes_sender = wakes_sender;
}

int64_t event_read_interval(const struct event *event)
{
    int64_t samples = (int64_t)(event->shape.buffer_bytes / sample_bytes(&event->shape));
    int64_t filling_ns = samples * event->shape.period_ns;
    return GREATER(filling_ns / READS_PER_BUFFER, filling_ns - AMPLE_MARGIN_NS);
}

uint64_t event_position(const struct event *event)
{
    return __atomic_load_n(&event->page->data_head, __ATOMIC_ACQUIRE);
}

bool event_has_news(const struct event *event)
{
    return event_position(event) != event->page->data_tail;
}

void event_discard_news(struct event *event)
{
    __atomic_store_n(&event->page->data_tail, event_position(event), __ATOMIC_RELEASE);
}

/* A sample of a thread that is exiting has no registers. */
static bool decode(const uint64_t *word, const uint64_t *end, struct event_sample *sample)
{
    enum { FIXED_WORDS = LENGTH_OF(register_numbers) + 4 };
    if (end - word < FIXED_WORDS || *word > (size_t)(end - word - FIXED_WORDS))
        return false;
    sample->kernel_depth = *word++;
    sample->kernel_stack = word;
    word += sample->kernel_depth;
    if (*word++ != PERF_SAMPLE_REGS_ABI_64)
        return false;
    for (size_t i = 0; i < LENGTH_OF(register_numbers); i++)
        sample->user.registers[register_numbers[i]] = *word++;
    uint64_t room = *word++;
    if (room / sizeof *word >= (size_t)(end - word))
        return false;
    sample->user.stack = (const char *)word;
    sample->user.stack_size = LESSER(room, word[room / sizeof *word]);
    sample->fills_copy = sample->user.stack_size == room;
    return true;
}

/* One that wraps round the buffer's end is put together in `scratch`. NULL when out of memory. */
static const uint64_t *whole_record(const char *buffer, size_t capacity, size_t offset, size_t size,
                                    struct vector *scratch)
{
    size_t before_end = capacity - offset;
    if (size <= before_end)
        return (const void *)(buffer + offset);
    scratch->size = 0;
    return vector_append(scratch, buffer + offset, before_end) &&
                   vector_append(scratch, buffer, size - before_end)
               ? (const void *)scratch->bytes
               : NULL;
}

uint64_t event_read(struct event *event, struct vector *scratch,
                    void (*take)(void *context, const struct event_sample *sample), void *context)
{
    enum { LOST_COUNT_WORD = 2 };
    const char *buffer = (const char *)event->page + sys_page_size();
    size_t capacity = event->shape.buffer_bytes;
    uint64_t lost = 0, head = event_position(event);
    for (uint64_t tail = event->page->data_tail; tail < head;) {
        const struct perf_event_header *header = (const void *)(buffer + tail % capacity);
        size_t size = GREATER(header->size, sizeof *header);
        const uint64_t *words = whole_record(buffer, capacity, tail % capacity, size, scratch);
        struct event_sample sample;
        sample.end = tail += size;
        if (!words)
            lost++;
        else if (header->type == PERF_RECORD_LOST)
            lost += words[LOST_COUNT_WORD];
        else if (header->type == PERF_RECORD_SAMPLE &&
                 decode(words + 1, words + size / sizeof *words, &sample))
            take(context, &sample);
        __atomic_store_n(&event->page->data_tail, tail, __ATOMIC_RELEASE);
    }
    return lost;
}
