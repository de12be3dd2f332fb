/* Tests the pprof writer for what Parca and Pyroscope demand beyond go tool pprof. */
#include <zlib.h>

#include "lib/analysis/call_graph.h"
#include "lib/base/reader.h"
#include "lib/formats/pprof.h"
#include "lib/formats/pprof_rows.h"
#include "tests/unit/formats/random_profile.h"
#include "tests/unit/support/unit.h"

enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, LISTS };

struct field {
    uint64_t number;
    uint64_t value;
    struct reader bytes;
};

struct decoded {
    struct buffer plain;
    ARRAY(struct reader) lists[LISTS];
};

#define AUTO_DECODED __attribute__((cleanup(decoded_free)))

static void decoded_free(struct decoded *decoded)
{
    buffer_free(&decoded->plain);
    for (int list = 0; list < LISTS; list++)
        ARRAY_FREE(&decoded->lists[list]);
}

static bool next_field(struct reader *message, struct field *field)
{
    if (!message->left)
        return false;
    uint64_t tag = reader_varint(message);
    *field = (struct field){.number = tag >> 3, .value = reader_varint(message)};
    if (tag & 7)
        field->bytes = reader_of(reader_take(message, field->value), field->value);
    assert_false(message->failed);
    return true;
}

static struct field field_of(struct reader message, uint64_t number)
{
    for (struct field field; next_field(&message, &field);)
        if (field.number == number)
            return field;
    return (struct field){0};
}

static void decode(struct decoded *decoded, const struct buffer *gzipped)
{
    uint32_t size; /* gzip ends with it */
    memcpy(&size, gzipped->data + gzipped->size - sizeof size, sizeof size);
    z_stream stream = {.next_in = (Bytef *)gzipped->data,
                       .avail_in = (uInt)gzipped->size,
                       .next_out = buffer_extend(&decoded->plain, size),
                       .avail_out = size};
    assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    inflateEnd(&stream);

    struct reader message = reader_of(decoded->plain.data, size);
    for (struct field field; next_field(&message, &field);)
        if (field.number < LISTS)
            assert_true(ARRAY_PUSH(&decoded->lists[field.number], field.bytes));
}

static bool string_is(const struct decoded *decoded, uint64_t id, const char *text)
{
    assert_in_range(id, 0, decoded->lists[STRING].count - 1);
    struct reader string = decoded->lists[STRING].items[id];
    return string.left == strlen(text) && !memcmp(string.next, text, string.left);
}

static uint64_t total_of(const struct decoded *decoded, const char *type)
{
    uint64_t total = 0;
    ARRAY_EACH (sample, &decoded->lists[SAMPLE]) {
        struct reader values = field_of(*sample, 2).bytes;
        ARRAY_EACH (column, &decoded->lists[SAMPLE_TYPE]) {
            uint64_t value = reader_varint(&values);
            total += string_is(decoded, field_of(*column, 1).value, type) ? value : 0;
        }
        assert_true(!values.failed && !values.left);
    }
    return total;
}

static void check_ids(const struct decoded *decoded)
{
    assert_true(string_is(decoded, 0, ""));
    for (int list = MAPPING; list <= FUNCTION; list++)
        for (size_t i = 0; i < decoded->lists[list].count; i++)
            assert_int_equal(field_of(decoded->lists[list].items[i], 1).value, i + 1);
    ARRAY_EACH (sample, &decoded->lists[SAMPLE])
        for (struct reader ids = field_of(*sample, 1).bytes; ids.left;)
            assert_in_range(reader_varint(&ids), 1, decoded->lists[LOCATION].count);
    ARRAY_EACH (location, &decoded->lists[LOCATION]) {
        assert_in_range(field_of(*location, 2).value, 0, decoded->lists[MAPPING].count);
        assert_in_range(field_of(field_of(*location, 4).bytes, 1).value, 1,
                        decoded->lists[FUNCTION].count);
    }
    uint64_t first_path = field_of(decoded->lists[MAPPING].items[0], 5).value;
    assert_true(string_is(decoded, first_path, "/bin/program"));
}

static void check_totals(const struct decoded *decoded, const struct profile *profile)
{
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    assert_true(call_graph_build_rows(&graph, profile));
    uint64_t calls = 0;
    ARRAY_EACH (row, &graph.rows)
        calls += row->calls;
    assert_int_equal(total_of(decoded, "calls"), calls);
    assert_int_equal(total_of(decoded, profile->metric ? "wall" : "cpu"), graph.total);
}

TEST(ids_are_sequential_and_totals_agree)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        AUTO_PROFILE struct profile *profile =
            random_profile((struct profile_shape){seed, 3 + seed, 100, 10});
        AUTO_BUFFER struct buffer file = {0};
        AUTO_DECODED struct decoded decoded = {0};
        assert_true(pprof_write(&file, profile));
        decode(&decoded, &file);
        check_ids(&decoded);
        check_totals(&decoded, profile);
        profile->metric = METRIC_WALL;
        check_totals(&decoded, profile);
    }
}

static size_t count_labels(const struct decoded *decoded, struct reader sample, const char *key)
{
    size_t count = 0;
    for (struct field field; next_field(&sample, &field);)
        count += field.number == 3 && string_is(decoded, field_of(field.bytes, 1).value, key);
    return count;
}

TEST(a_scrape_has_one_metric_and_valid_distinct_labels)
{
    AUTO_PROFILE struct profile *profile = random_profile((struct profile_shape){1, 10, 100, 10});
    AUTO_BUFFER struct buffer file = {0};
    AUTO_DECODED struct decoded decoded = {0};
    assert_true(pprof_write_scrape(&file, profile));
    decode(&decoded, &file);
    assert_int_equal(decoded.lists[SAMPLE_TYPE].count, 2);
    size_t labelled = 0;
    ARRAY_EACH (sample, &decoded.lists[SAMPLE]) {
        size_t expected = count_labels(&decoded, *sample, "label_thread");
        assert_int_equal(count_labels(&decoded, *sample, "thread"), 1);
        assert_int_equal(count_labels(&decoded, *sample, "a_b"), expected);
        assert_int_equal(count_labels(&decoded, *sample, "a.b"), 0);
        labelled += expected;
    }
    assert_true(labelled > 0);
}

TEST(a_scrape_keeps_within_limits_and_keeps_its_totals)
{
    const struct profile_shape shapes[] = {
        {.functions = 500, .samples = 30000, .max_depth = 4},   /* too many samples */
        {.functions = 20000, .samples = 30000, .max_depth = 2}, /* too many leaves as well */
        {.functions = 500, .samples = 4000, .max_depth = 800},  /* too many bytes */
    };
    for (size_t i = 0; i < LENGTH_OF(shapes); i++) {
        AUTO_PROFILE struct profile *profile = random_profile(shapes[i]);
        AUTO_BUFFER struct buffer file = {0};
        AUTO_DECODED struct decoded decoded = {0};
        assert_true(pprof_write_scrape(&file, profile));
        decode(&decoded, &file);
        assert_in_range(decoded.lists[SAMPLE].count, 1000, PPROF_SCRAPE_MAX_SAMPLES);
        assert_in_range(decoded.plain.size, 1, PPROF_SCRAPE_MAX_SIZE);
        assert_non_null(memmem(decoded.plain.data, decoded.plain.size, "[overflow]", 10));
        check_ids(&decoded);
        check_totals(&decoded, profile);
    }
}

TEST(thinning_keeps_each_functions_self_time)
{
    enum { FUNCTIONS = 20, LIMIT = 200 };
    AUTO_PROFILE struct profile *profile =
        random_profile((struct profile_shape){1, FUNCTIONS, 2000, 10});
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    AUTO_PPROF_ROWS struct pprof_rows rows = {0};
    assert_true(call_graph_build_rows(&graph, profile) && pprof_rows_gather(&rows, profile, false));
    assert_true(pprof_rows_thin(&rows, LIMIT));
    assert_in_range(rows.list.count, LIMIT / 2, LIMIT);
    uint64_t self_ns[FUNCTIONS] = {0};
    ARRAY_EACH (row, &rows.list)
        self_ns[row->function] += row->type == METRIC_CPU ? row->value : 0;
    for (uint32_t id = 0; id < FUNCTIONS; id++)
        assert_int_equal(self_ns[id], graph.rows.items[id].self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_sequential_and_totals_agree),
        cmocka_unit_test(a_scrape_has_one_metric_and_valid_distinct_labels),
        cmocka_unit_test(a_scrape_keeps_within_limits_and_keeps_its_totals),
        cmocka_unit_test(thinning_keeps_each_functions_self_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
