/* The open batch and the backlog stay bounded with no daemon, and account for what they drop. */
#include <stdio.h>
#include <string.h>

#include "agent/batch/backlog.h"
#include "agent/batch/batch.h"
#include "agent/batch/daemon_metrics.h"
#include "agent/settings/settings.h"
#include "tests/unit/support/unit.h"

enum { ADDED_SUM = FIRST_ADDED_METRIC, ADDED_PEAK };

/* In place of the real table, so that added metrics of two shapes exist. */
const struct metric *metric_with_id(uint64_t id)
{
    static const struct metric stack = {.title = "stack bytes", .subject = SUBJECT_STACK},
                               peak = {.title = "peaks",
                                       .subject = SUBJECT_THREAD,
                                       .merge = MERGE_MAXIMUM};
    return id == ADDED_PEAK ? &peak : &stack;
}

struct contents {
    uint64_t samples;
    uint64_t overflowed;
    uint64_t lost_samples;
    uint64_t threads;
    uint64_t user_ns;
    uint64_t label_sets;
    bool has_overflow_label;
    uint64_t amounts[ADDED_PEAK + 1];
    size_t note_count;
    uint32_t unless_metric; /* of the last note, like the next */
    const char *note;
};

static void add_frame(struct contents *contents, const struct wire_frame *frame)
{
    const char *body = (const char *)(frame + 1), *end = body + frame->size;
    if (frame->type == WIRE_SAMPLE) {
        uint32_t count = ((const struct wire_sample *)(const void *)body)->count;
        contents->samples += count;
        if (((const uint64_t *)(const void *)end)[-1] == WIRE_MARKER_OVERFLOW)
            contents->overflowed += count;
    } else if (frame->type == WIRE_AMOUNT) {
        const struct wire_sample *sample = (const void *)body;
        contents->amounts[sample->metric] += sample->amount;
    } else if (frame->type == WIRE_NOTE) {
        contents->note_count++;
        contents->unless_metric = ((const struct wire_note *)(const void *)body)->unless_metric;
        contents->note = body + frame->fixed_size;
    } else if (frame->type == WIRE_THREAD) {
        contents->threads++;
        contents->user_ns += ((const struct wire_thread *)(const void *)body)->user_ns;
    } else if (frame->type == WIRE_LABELS) {
        contents->label_sets++;
        contents->has_overflow_label |=
            memmem(body, frame->size, LABEL_OVERFLOW, sizeof LABEL_OVERFLOW) != NULL;
    }
}

static struct contents seal(void)
{
    assert_true(batch_seal());
    const struct wire_frame *frame = (const void *)backlog.frames.bytes;
    const struct wire_batch *header = (const void *)(frame + 1);
    struct contents contents = {.lost_samples = header->lost_samples};
    assert_int_equal(frame_span(frame), backlog.frames.size);
    assert_true(backlog.frames.size < 1 << 20);
    for (const char *next = (const char *)(header + 1);
         next < backlog.frames.bytes + backlog.frames.size; next += frame_span((const void *)next))
        add_frame(&contents, (const void *)next);
    return contents;
}

static int start(void **state)
{
    (void)state;
    backlog = (struct backlog){0};
    batch_start(sys_now());
    daemon_metrics_forget();
    return 0;
}

TEST(stacks_keep_their_leaf_and_then_are_counted_as_lost)
{
    enum { SAMPLES = 50000 };
    uint64_t stack[30] = {0};
    for (stack[0] = 0; stack[0] < SAMPLES; stack[0]++)
        batch_add_sample(
            NULL, &(struct batch_sample){.amount = 1, .count = 1, .addresses = stack, .depth = 30});
    struct contents contents = seal();
    assert_true(contents.overflowed > 0 && contents.lost_samples > 0);
    assert_int_equal(contents.samples + contents.lost_samples, SAMPLES);
}

TEST(too_many_label_values_become_one)
{
    static struct labels labels;
    uint64_t packed[MOST_LABEL_WORDS], leaf = 0;
    for (int i = 0; i < 20000; i++) {
        char value[16];
        snprintf(value, sizeof value, "%d", i);
        labels_set(&labels, "request", value);
        batch_add_sample(NULL, &(struct batch_sample){METRIC_CPU, 1, 1, packed,
                                                      labels_pack(&labels, packed),
                                                      .addresses = &leaf, .depth = 1});
    }
    struct contents contents = seal();
    assert_true(contents.has_overflow_label);
    assert_int_equal(contents.label_sets, 1025);
    assert_int_equal(contents.samples, 20000);
}

TEST(brief_threads_are_summed)
{
    static struct thread thread = {.name = "worker"};
    for (thread.tid = 1; thread.tid <= 100000; thread.tid++) {
        thread.account = (struct thread_account){.ended_ns = 1};
        batch_add_thread(&thread, 10, 0);
    }
    struct contents contents = seal();
    assert_int_equal(contents.threads, 65);
    assert_int_equal(contents.user_ns, 1000000);
}

static struct contents seal_added_metrics(void)
{
    uint64_t leaf = 0;
    for (int64_t amount = 30; amount; amount -= 10) {
        batch_add_sample(NULL,
                         &(struct batch_sample){METRIC_CPU, 1, 1, .addresses = &leaf, .depth = 1});
        batch_add_sample(NULL, &(struct batch_sample){(enum metric_id)ADDED_SUM, amount, 1,
                                                      .addresses = &leaf, .depth = 1});
        batch_add_sample(NULL,
                         &(struct batch_sample){(enum metric_id)ADDED_PEAK, .amount = amount});
    }
    struct contents contents = seal();
    assert_int_equal(contents.samples, 3);
    return contents;
}

TEST(added_metrics_merge_by_their_rows_and_travel_apart)
{
    daemon_metrics_set(UINT64_MAX);
    struct contents contents = seal_added_metrics();
    assert_true(contents.amounts[ADDED_SUM] == 60 && contents.amounts[ADDED_PEAK] == 30);
    assert_int_equal(contents.note_count, 0);
}

TEST(a_metric_that_the_daemon_lacks_is_left_out_with_a_note)
{
    daemon_metrics_set(1 << ADDED_SUM);
    struct contents contents = seal_added_metrics();
    assert_true(contents.amounts[ADDED_SUM] == 60 && contents.amounts[ADDED_PEAK] == 0);
    assert_true(contents.note_count == 1 && contents.unless_metric == 0);
    assert_true(contents.note && strstr(contents.note, "peaks"));
}

TEST(before_any_answer_the_daemon_decides_on_the_note)
{
    struct contents contents = seal_added_metrics();
    assert_true(contents.amounts[ADDED_SUM] == 60 && contents.amounts[ADDED_PEAK] == 30);
    assert_true(contents.note_count == 2 && contents.unless_metric == ADDED_PEAK);
}

TEST(a_half_written_batch_is_not_released)
{
    for (int i = 0; i < 3; i++)
        assert_true(batch_seal());
    size_t span = backlog.frames.size / 3;
    backlog.written = span + 8;
    assert_true(backlog_is_midway());
    backlog_release(3);
    assert_int_equal(backlog.frames.size, 2 * span);
    assert_int_equal(backlog.written, 8);

    backlog.written = span;
    assert_false(backlog_is_midway());
    backlog_release(3);
    assert_int_equal(backlog.frames.size + backlog.written, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(stacks_keep_their_leaf_and_then_are_counted_as_lost, start),
        cmocka_unit_test_setup(too_many_label_values_become_one, start),
        cmocka_unit_test_setup(brief_threads_are_summed, start),
        cmocka_unit_test_setup(added_metrics_merge_by_their_rows_and_travel_apart, start),
        cmocka_unit_test_setup(a_metric_that_the_daemon_lacks_is_left_out_with_a_note, start),
        cmocka_unit_test_setup(before_any_answer_the_daemon_decides_on_the_note, start),
        cmocka_unit_test_setup(a_half_written_batch_is_not_released, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
