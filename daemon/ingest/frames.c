/* Says whether an agent's frames are well formed, and what is wrong if not. */
#include "daemon/ingest/frames.h"

#define malformed(error, ...) error_set(error, ERROR_BAD_FILE, __VA_ARGS__)

bool frame_read_hello(struct frame frame, struct hello *hello, struct error *error)
{
    static const uint8_t zeros[WIRE_ID_SIZE];
    frame_structure(&frame, &hello->fixed, sizeof hello->fixed);
    if (frame.type != WIRE_HELLO || hello->fixed.magic != WIRE_MAGIC)
        return malformed(error, "it did not begin with an agent's greeting");
    if (hello->fixed.version != WIRE_VERSION)
        return malformed(error, "its agent speaks version %u, and this daemon version %d",
                         hello->fixed.version, WIRE_VERSION);
    hello->name = reader_text(&frame.tail);
    hello->executable = reader_text(&frame.tail);
    hello->labels = reader_text(&frame.tail);
    hello->cgroup = reader_text(&frame.tail);
    if (frame.tail.failed)
        return malformed(error, "its greeting is cut short");
    return memcmp(hello->fixed.token, zeros, sizeof zeros) != 0 ||
           malformed(error, "its greeting has no token");
}

static bool check_module_id(uint32_t id, struct error *error)
{
    return (id && id <= WIRE_MAX_MODULES) ||
           malformed(error, "a module's id is %u, and must be 1 to %d", id, WIRE_MAX_MODULES);
}

bool frame_read_module(struct frame frame, struct module_frame *module, struct error *error)
{
    frame_structure(&frame, &module->fixed, sizeof module->fixed);
    module->path = reader_text(&frame.tail);
    module->image = reader_take(&frame.tail, module->fixed.image_size);
    if (frame.tail.failed)
        return malformed(error, "a module is cut short");
    if (!check_module_id(module->fixed.id, error))
        return false;
    return (strlen(module->path) <= WIRE_MAX_TEXT &&
            module->fixed.build_id_size <= WIRE_MAX_BUILD_ID) ||
           malformed(error, "a module's path is over %d bytes, or its build id over %d",
                     WIRE_MAX_TEXT, WIRE_MAX_BUILD_ID);
}

/* One of a metric that is not known may have any tail. */
static bool check_sample(const struct frame *frame, struct error *error)
{
    struct wire_sample sample;
    frame_structure(frame, &sample, sizeof sample);
    const struct metric *metric = metric_with_id(sample.metric);
    if (!metric)
        return true;
    size_t count = frame->tail.left / sizeof(uint64_t), fewest = fewest_addresses(metric);
    size_t most = metric->subject == SUBJECT_STACK ? WIRE_MAX_DEPTH : fewest;
    return (count >= fewest && count <= most && frame->tail.left % sizeof(uint64_t) == 0) ||
           malformed(error,
                     "a sample of %s has %zu bytes, and must have %zu to %zu whole addresses",
                     metric->title, frame->tail.left, fewest, most);
}

static bool check_counts(const struct frame *frame, struct error *error)
{
    const struct metric *metric = frame_counts_metric(frame);
    return frame->tail.left % ((fewest_addresses(metric) + 1) * sizeof(uint64_t)) == 0 ||
           malformed(error, "a count of %s is cut short", metric->title);
}

static bool check_labels(struct frame frame, struct error *error)
{
    struct wire_labels labels;
    frame_structure(&frame, &labels, sizeof labels);
    for (uint64_t i = 0; i < (uint64_t)labels.count * 2 && !frame.tail.failed; i++)
        reader_text(&frame.tail);
    return (labels.id && !frame.tail.failed && !frame.tail.left) ||
           malformed(error, "a set of labels has id 0, or not the %u that it claims", labels.count);
}

static bool check_part(struct frame frame, struct error *error)
{
    struct wire_thread thread;
    struct wire_named_module named;
    switch (frame.type) {
    case WIRE_SAMPLE:
    case WIRE_AMOUNT:
        return check_sample(&frame, error);
    case WIRE_LABELS:
        return check_labels(frame, error);
    case WIRE_THREAD:
        frame_structure(&frame, &thread, sizeof thread);
        return thread.id || malformed(error, "a thread has id 0");
    case WIRE_NAMED_MODULE:
        frame_structure(&frame, &named, sizeof named);
        return check_module_id(named.id, error);
    case WIRE_ARCS:
    case WIRE_BLOCKS:
        return check_counts(&frame, error);
    case WIRE_NOTE:
    case WIRE_NAME:
        return (strlen(reader_text(&frame.tail)) <= WIRE_MAX_TEXT && !frame.tail.failed) ||
               malformed(error, "a note or a name has no end within %d bytes", WIRE_MAX_TEXT);
    default:
        return true;
    }
}

bool frame_read_batch(struct frame frame, struct wire_batch *batch, struct error *error)
{
    frame_structure(&frame, batch, sizeof *batch);
    if (!batch->number || batch->number > INT64_MAX)
        return malformed(error, "a batch's number is 0 or too large");
    if (batch->rate_hz < WIRE_MIN_RATE || batch->rate_hz > WIRE_MAX_RATE)
        return malformed(error, "a batch's rate is %u, and must be %d to %d", batch->rate_hz,
                         WIRE_MIN_RATE, WIRE_MAX_RATE);
    for (struct frame part; frame_next(&frame.tail, &part);)
        if (!check_part(part, error))
            return false;
    return !frame.tail.failed || malformed(error, "a batch is not made of whole frames");
}
