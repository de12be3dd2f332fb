/* Tests the HTTP address, Host and token rules. */
#include "daemon/http/access.h"
#include "lib/base/array.h"
#include "lib/base/cleanup.h"
#include "tests/unit/support/unit.h"

#define TOKEN "0123456789:abcdef"

static bool load_with_token(struct http_access *access, const char *content, size_t size)
{
    char path[] = "/tmp/test-token-XXXXXX";
    AUTO_CLOSE int fd = mkstemp(path);
    assert_int_equal(write(fd, content, size), size);
    struct error error;
    bool loaded = http_access_load(access, "0.0.0.0:6060", path, &error);
    unlink(path);
    return loaded;
}

static bool loads_without_token(const char *address)
{
    AUTO_HTTP_ACCESS struct http_access access = {0};
    struct error error;
    bool loaded = http_access_load(&access, address, NULL, &error);
    if (loaded)
        assert_int_equal(ntohs(access.address.v4.sin_port), 6060);
    else
        assert_non_null(strstr(error.message, address));
    return loaded;
}

TEST(only_loopback_loads_without_a_token)
{
    const char *good[] = {"127.0.0.1:6060", "127.8.9.1:6060", "[::1]:6060", "LocalHost:6060"};
    const char *bad[] = {"0.0.0.0:6060", "[::]:6060", ":6060",           "128.0.0.1:6060",
                         "::1:6060",     "[::1]",     "127.0.0.1",       "127.0.0.1:",
                         "127.1:6060",   "[]:6060",   "127.0.0.1:65536", "host.example:6060"};
    for (size_t i = 0; i < LENGTH_OF(good); i++)
        assert_true(loads_without_token(good[i]));
    for (size_t i = 0; i < LENGTH_OF(bad); i++)
        assert_false(loads_without_token(bad[i]));
}

TEST(a_host_must_mean_this_machine)
{
    const char *good[] = {"localhost", "localhost:1", "127.0.0.1", "[::1]", "[::1]:80"};
    const char *bad[] = {NULL,
                         "",
                         ":80",
                         "0.0.0.0",
                         "localhost.example",
                         "127.0.0.1.example:80",
                         "localhost:80@example",
                         "example:80:localhost",
                         "[::2]"};
    for (size_t i = 0; i < LENGTH_OF(good); i++)
        assert_true(http_host_is_loopback(good[i]));
    for (size_t i = 0; i < LENGTH_OF(bad); i++)
        assert_false(http_host_is_loopback(bad[i]));
}

TEST(a_token_file_reads_the_same_from_any_editor)
{
    const char *contents[] = {TOKEN, TOKEN "\n", "\xef\xbb\xbf" TOKEN "\r\n", "\n " TOKEN " \n\n"};
    for (size_t i = 0; i < LENGTH_OF(contents); i++) {
        AUTO_HTTP_ACCESS struct http_access access = {0};
        assert_true(load_with_token(&access, contents[i], strlen(contents[i])));
        assert_string_equal(buffer_text(&access.token), TOKEN);
    }
}

TEST(a_token_file_holds_one_line_of_text)
{
    AUTO_HTTP_ACCESS struct http_access access = {0};
    assert_false(load_with_token(&access, "", 0));
    assert_false(load_with_token(&access, " \r\n", 3));
    assert_false(load_with_token(&access, "a\nb", 3));
    assert_false(load_with_token(&access, "a\0b", 3));
}

TEST(only_the_whole_token_is_accepted)
{
    AUTO_HTTP_ACCESS struct http_access access = {0};
    assert_false(http_access_has_token(&access, "Bearer "));
    assert_true(load_with_token(&access, TOKEN, strlen(TOKEN)));

    assert_true(http_access_has_token(&access, "Bearer " TOKEN));
    assert_true(http_access_has_token(&access, "bearer  " TOKEN));
    assert_true(http_access_has_token(&access, "Basic dTowMTIzNDU2Nzg5OmFiY2RlZg==")); /* u:TOKEN */
    assert_true(http_access_has_token(&access, "Basic OjAxMjM0NTY3ODk6YWJjZGVm"));     /* :TOKEN */

    assert_false(http_access_has_token(&access, NULL));
    assert_false(http_access_has_token(&access, "Bearer"));
    assert_false(http_access_has_token(&access, "Bearer 0123456789"));
    assert_false(http_access_has_token(&access, "Bearer " TOKEN TOKEN));
    assert_false(http_access_has_token(&access, "Bearer" TOKEN));
    assert_false(http_access_has_token(&access, "Basic " TOKEN));
    assert_false(http_access_has_token(&access, "Basic MDEyMzQ1Njc4OTphYmNkZWY=")); /* no user */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_loopback_loads_without_a_token),
        cmocka_unit_test(a_host_must_mean_this_machine),
        cmocka_unit_test(a_token_file_reads_the_same_from_any_editor),
        cmocka_unit_test(a_token_file_holds_one_line_of_text),
        cmocka_unit_test(only_the_whole_token_is_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
