/* Keeps from a daemon the metrics that it does not know, and says so. Runs in the sender. */
#include "agent/batch/daemon_metrics.h"

#include "agent/base/text.h"
#include "common/metrics.h"

/* They come together, so one note speaks for them all. */
#define HEAP_METRICS ((UINT64_C(2) << METRIC_HEAP) - (UINT64_C(1) << METRIC_ALLOC_OBJECTS))

static struct {
    bool has_answered;
    uint64_t known;
} gprofd;

void daemon_metrics_set(uint64_t known)
{
    gprofd.has_answered = true;
    gprofd.known = known;
}

void daemon_metrics_forget(void)
{
    gprofd.has_answered = false;
}

bool daemon_metrics_may_send(uint32_t metric)
{
    return metric < FIRST_ADDED_METRIC || !gprofd.has_answered || gprofd.known >> metric & 1;
}

static void write_note(struct frame_writer *writer, uint32_t metric)
{
    char sentence[256];
    struct text text = TEXT_IN(sentence);
    text_add(&text, "the process recorded ");
    text_add(&text, metric_with_id(metric)->title);
    text_add(&text,
             ", which this gprofd is too old to keep: run the gprofd of the agent's release");

    struct wire_note note = {.unless_metric = gprofd.has_answered ? 0 : metric};
    size_t mark = frame_begin(writer, WIRE_NOTE, &note, sizeof note);
    frame_add_text(writer, sentence);
    frame_end(writer, mark);
}

void daemon_metrics_write_notes(struct frame_writer *writer, uint64_t recorded)
{
    uint64_t doubtful = gprofd.has_answered ? recorded & ~gprofd.known : recorded;
    if (doubtful & HEAP_METRICS)
        doubtful = (doubtful & ~HEAP_METRICS) | UINT64_C(1) << METRIC_HEAP;
    for (uint32_t metric = FIRST_ADDED_METRIC; metric < 8 * sizeof doubtful; metric++)
        if (doubtful >> metric & 1 && !metric_with_id(metric)->is_always_on)
            write_note(writer, metric);
}
