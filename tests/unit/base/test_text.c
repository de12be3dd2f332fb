/* Escaping, measuring and shortening untrusted text, and base64. */
#include "lib/base/array.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "tests/unit/support/unit.h"

static void expect(void (*add)(struct buffer *, const char *), const char *text, const char *wanted)
{
    AUTO_BUFFER struct buffer out = {0};
    add(&out, text);
    assert_string_equal(buffer_text(&out), wanted);
}

static void add_random_text(struct buffer *out, uint64_t *seed)
{
    static const char *const pieces[] = {"a",    " ",    "\x1b", "\n",          "\"",       "\\",
                                         "é",    "漢",   "😀",    "\xc2\x9b",    "\xcc\x81", "</",
                                         "\xff", "\xe2", "\x80", "\xed\xa0\x80"};
    for (uint32_t count = random_below(seed, 30); count--;)
        buffer_add(out, pieces[random_below(seed, LENGTH_OF(pieces))]);
}

TEST(a_terminal_gets_no_control_characters)
{
    expect(text_add_safe, "größe 漢", "größe 漢");
    expect(text_add_safe, "a\x1b[2J\n\x7f", "a\\x1b[2J\\x0a\\x7f");
    expect(text_add_safe, "\xc2\x9b", "\\xc2\\x9b");
    expect(text_add_safe, "\xe2\x80\x8f", "\\xe2\\x80\\x8f");
    expect(text_add_safe, "\xc0\xaf\xf4\x90\x80\x80", "\\xc0\\xaf\\xf4\\x90\\x80\\x80");
    expect(text_add_safe_lines, "a\r\nb", "a\\x0d\nb");
}

TEST(bad_bytes_become_replacement_characters)
{
    expect(text_add_utf8, "a\xff\tb\xe2\x82", "a\uFFFD\tb\uFFFD\uFFFD");
    expect(text_add_json, "</a>\"\\\n\xff", "\"\\u003c/a\\u003e\\\"\\\\\\u000a\\ufffd\"");
}

TEST(width_is_in_columns)
{
    assert_int_equal(text_width("é漢e\xcc\x81\x1b"), 1 + 2 + 1 + 4);
}

TEST(eliding_keeps_both_ends)
{
    AUTO_BUFFER struct buffer out = {0};
    assert_int_equal(text_add_elided(&out, "abcdefghijklmnopqrstuvwxyz", 13), 13);
    assert_string_equal(out.data, "abcd...uvwxyz");
}

TEST(wrapping_breaks_at_spaces_and_hangs)
{
    AUTO_BUFFER struct buffer out = {0};
    text_add_wrapped(&out, "one two three averyveryverylongword x\ny", 2, 10);
    assert_string_equal(out.data, "one two\n  three\n  averyveryverylongword\n  x\n  y\n");
}

TEST(any_text_fits_its_width_and_survives_json)
{
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        AUTO_BUFFER struct buffer text = {0}, padded = {0}, again = {0}, quoted = {0};
        add_random_text(&text, &seed);
        size_t width = random_below(&seed, 40);
        text_add_padded(&padded, buffer_text(&text), width);
        assert_int_equal(text_width(buffer_text(&padded)), width);
        text_add_safe(&again, buffer_text(&padded));
        assert_string_equal(buffer_text(&again), buffer_text(&padded));

        text_add_json(&quoted, buffer_text(&text));
        json_auto_t *parsed = json_loads(quoted.data, JSON_DECODE_ANY, NULL);
        json_auto_t *direct = text_to_json(buffer_text(&text));
        assert_true(parsed && json_equal(parsed, direct));
    }
}

TEST(base64_has_the_standard_form)
{
    static const char *const encodings[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9v/w==", "Zm9v//s="};
    static const char bytes[] = "foo\xff\xfb";
    for (size_t size = 0; size < LENGTH_OF(encodings); size++) {
        AUTO_BUFFER struct buffer text = {0}, back = {0};
        base64_encode(&text, bytes, size);
        assert_string_equal(buffer_text(&text), encodings[size]);
        assert_true(base64_decode(&back, buffer_text(&text), text.size));
        assert_int_equal(back.size, size);
        assert_memory_equal(buffer_text(&back), bytes, size);
    }
    static const char *const wrong[] = {"Zg=", "Z===", "====", "Zg==Zg==", "Zm 9"};
    for (size_t i = 0; i < LENGTH_OF(wrong); i++) {
        AUTO_BUFFER struct buffer back = {0};
        assert_false(base64_decode(&back, wrong[i], strlen(wrong[i])));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminal_gets_no_control_characters),
        cmocka_unit_test(bad_bytes_become_replacement_characters),
        cmocka_unit_test(width_is_in_columns),
        cmocka_unit_test(eliding_keeps_both_ends),
        cmocka_unit_test(wrapping_breaks_at_spaces_and_hangs),
        cmocka_unit_test(any_text_fits_its_width_and_survives_json),
        cmocka_unit_test(base64_has_the_standard_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
