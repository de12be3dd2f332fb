/* What the daemon keeps, and says, when it is at its limits. */
#include "daemon/agents/dispatch.h"
#include "daemon/agents/match.h"
#include "daemon/agents/timing_order.h"
#include "daemon/runs/recording.h"
#include "lib/base/fields.h"
#include "tests/unit/daemon/embedded.h"
#include "tests/unit/support/unit.h"

#define BYTES_OF(value) ((struct bytes){(const char *)&(value), sizeof(value)})

enum { BLOCK_SIZE = 1000, EXECUTIONS = 5, LONGEST_WAIT_SECONDS = 60 };

static struct embedded embedded;
static struct stream *stream;
static struct module_map modules;

static struct frame first_frame(const struct buffer *bytes)
{
    struct reader in = reader_of(bytes->data, bytes->size);
    struct frame frame = {0};
    assert_true(frame_next(&in, &frame));
    return frame;
}

static int begin_stream(void **state)
{
    (void)state;
    struct error error;
    struct hello hello;
    AUTO_BUFFER struct buffer bytes = {0};
    embedded_prepare(&embedded);
    wire_add_hello(&bytes, 1);
    if (!embedded_open(&embedded, &error) || !frame_read_hello(first_frame(&bytes), &hello, &error))
        return -1;
    hello.fixed.started_ns = realtime_ns() - HOUR;
    struct run *run = dispatch_find_run(&embedded.daemon.runs, geteuid(), &hello, &error);
    stream = run ? dispatch_join_run(run, &hello, INT32_MAX, false, &error) : NULL;
    return stream ? 0 : -1;
}

static int close_daemon(void **state)
{
    (void)state;
    module_map_free(&modules);
    modules = (struct module_map){0};
    bool is_closed = embedded_close(&embedded);
    embedded_remove(&embedded);
    return is_closed ? 0 : -1;
}

/* One more block is held, with a label, and a line has run. */
static void send_batch(uint64_t heap_flags, int64_t age_ns)
{
    static const char label[] = "route\0/search";
    struct wire_heap heap = {
        .stated_ns = 1, .watched_ns = 1, .interval = 1, .widest_interval = 1, .flags = heap_flags};
    struct wire_thread thread = {.id = 1, .tid = 1};
    struct wire_labels labels = {.id = 1, .count = 1};
    struct wire_sample held = {
        .amount = BLOCK_SIZE, .count = 1, .thread = 1, .labels = 1, .metric = METRIC_HEAP};
    struct wire_counts counts = {.thread = 1};
    struct wire_block block = {WIRE_MARKER_UNKNOWN, EXECUTIONS};
    AUTO_BUFFER struct buffer parts = {0}, bytes = {0};
    wire_add_frame(&parts, WIRE_HEAP, &heap, sizeof heap, (struct bytes){0});
    wire_add_frame(&parts, WIRE_THREAD, &thread, sizeof thread, (struct bytes){0});
    wire_add_frame(&parts, WIRE_LABELS, &labels, sizeof labels, BYTES_OF(label));
    wire_add_frame(&parts, WIRE_AMOUNT, &held, sizeof held, BYTES_OF(block.address));
    wire_add_frame(&parts, WIRE_BLOCKS, &counts, sizeof counts, BYTES_OF(block));
    struct wire_batch batch = {.number = stream->row.batch + 1,
                               .end_realtime_ns = realtime_ns() - age_ns,
                               .rate_hz = WIRE_DEFAULT_RATE};
    wire_add_frame(&bytes, WIRE_BATCH, &batch, sizeof batch,
                   (struct bytes){parts.data, parts.size});
    struct error error;
    assert_true(ingest_batch(stream, &modules, first_frame(&bytes), &embedded.daemon.agents.scratch,
                             &error));
}

static json_t *ask_for_heap(const char *more)
{
    AUTO_BUFFER struct buffer request = {0};
    buffer_printf(&request, "{\"command\": \"flat\", \"metric\": \"heap\", %s}", more);
    return embedded_ask(&embedded, buffer_text(&request));
}

static bool has_note(const json_t *answer, const char *words)
{
    const json_t *notes = json_object_get(answer, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (strstr(json_string_value(json_array_get(notes, i)), words))
            return true;
    return false;
}

TEST(a_dropped_batch_is_counted_and_later_heaps_have_a_note)
{
    send_batch(WIRE_HEAP_BEGINS, 9 * MINUTE);
    REQUIRE(recording_cut(stream->run));
    embedded.daemon.archive.outbox.sealed_size += MAX_UNSTORED_SIZE;
    send_batch(0, 5 * MINUTE);
    embedded.daemon.archive.outbox.sealed_size -= MAX_UNSTORED_SIZE;
    send_batch(0, 0);
    assert_int_equal(stream->run->owner->totals.lost_calls, EXECUTIONS);
    stream_disconnect(stream);

    json_auto_t *after = ask_for_heap("\"last\": \"2m\"");
    assert_int_equal(field_integer(after, "total_bytes"), 2 * BLOCK_SIZE);
    assert_true(has_note(after, "earlier blocks"));
    AUTO_BUFFER struct buffer window = {0};
    buffer_printf(&window, "\"to\": %lld", (long long)((realtime_ns() - 7 * MINUTE) / SECOND));
    json_auto_t *before = ask_for_heap(buffer_text(&window));
    assert_int_equal(field_integer(before, "total_bytes"), BLOCK_SIZE);
    assert_false(has_note(before, "earlier blocks"));
}

TEST(a_full_catalog_keeps_the_heap_without_its_labels)
{
    send_batch(WIRE_HEAP_BEGINS, MINUTE);
    stream->run->recording->catalog.text_size += MAX_CATALOG_SIZE;
    send_batch(0, 0);
    stream_disconnect(stream);
    json_auto_t *all = ask_for_heap("\"labels\": []");
    json_auto_t *labelled = ask_for_heap("\"labels\": [\"route=/search\"]");
    assert_int_equal(field_integer(all, "total_bytes"), 2 * BLOCK_SIZE);
    assert_int_equal(field_integer(labelled, "total_bytes"), BLOCK_SIZE);
}

/* With no thread to take them, stopping would wait for ever for a job that was left. */
TEST(lookups_that_nobody_waits_for_leave_the_queue)
{
    struct error error;
    struct agents agents = {.workers = workers_start(embedded.daemon.loop.base, 0, &error)};
    struct agent agent = {.agents = &agents, .user = stream->run->owner};
    struct match *match = match_start(&agent, "*", "", NULL, NULL);
    struct timing_order *order = timing_order_start(&agent, "+\t*\n", "", NULL, NULL);
    assert_true(match && order);
    match_cancel(match);
    timing_order_free(order);
    alarm(LONGEST_WAIT_SECONDS);
    workers_stop(agents.workers);
    alarm(0);
}

#define WITH_STREAM(test) cmocka_unit_test_setup_teardown(test, begin_stream, close_daemon)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_STREAM(a_dropped_batch_is_counted_and_later_heaps_have_a_note),
        WITH_STREAM(a_full_catalog_keeps_the_heap_without_its_labels),
        WITH_STREAM(lookups_that_nobody_waits_for_leave_the_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
