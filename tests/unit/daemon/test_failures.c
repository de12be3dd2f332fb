/* Fails each allocation, and each write to the store, in turn. The agent then sends everything
 * again, as a real one would, and every batch must have counted exactly once. */
#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/unit/daemon/embedded.h"
#include "tests/unit/support/failing_allocator.h"
#include "tests/unit/support/unit.h"

enum { BATCHES = 3 };

static struct embedded embedded;

/* SQLite allocates through the wrapped malloc too. */

static sqlite3_mem_methods real_memory;

static bool may_allocate(void)
{
    void *volatile probe = malloc(1);
    bool allowed = probe;
    free(probe);
    return allowed;
}

static void *failing_sqlite_malloc(int size)
{
    return may_allocate() ? real_memory.xMalloc(size) : NULL;
}

static int wrap_sqlite(void **state)
{
    (void)state;
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
    sqlite3_mem_methods failing = real_memory;
    failing.xMalloc = failing_sqlite_malloc;
    return sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
}

static void open_daemon(void)
{
    struct error error;
    if (!embedded_open(&embedded, &error))
        fail_msg("%s", error.message);
}

static void make_work(struct buffer *work, uint64_t run)
{
    wire_add_hello(work, run);
    wire_add_work(work, BATCHES);
}

static void deliver(const struct buffer *work)
{
    embedded_talk(&embedded, AGENT_SOCKET, (struct bytes){work->data, work->size}, NULL);
}

static void tell(const char *request)
{
    embedded_talk(&embedded, CONTROL_SOCKET, (struct bytes){request, strlen(request)}, NULL);
}

static void expect_everything_once(void)
{
    json_auto_t *flat =
        embedded_ask(&embedded, "{\"command\": \"flat\", \"target\": \"test\", \"last\": \"1h\"}");
    assert_int_equal(json_integer_value(json_object_get(flat, "samples")), BATCHES);
    json_int_t calls = 0;
    const json_t *functions = json_object_get(flat, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const json_t *function = json_array_get(functions, i);
        calls += json_integer_value(json_object_get(function, "calls")) +
                 json_integer_value(json_object_get(function, "recursive_calls"));
    }
    assert_int_equal(calls, 7 * BATCHES);
}

TEST(each_allocation_fails_in_turn)
{
    embedded_prepare(&embedded);
    open_daemon();
    long turn = 0;
    for (bool has_failed = true; has_failed; turn++) {
        AUTO_BUFFER struct buffer work = {0};
        make_work(&work, (uint64_t)turn);
        allocator_fail_after(turn);
        deliver(&work);
        tell("{\"command\": \"threads\"}\n{\"command\": \"list\"}\n{\"command\": \"status\"}\n"
             "{\"command\": \"reset\"}\n{\"command\": \"flat\", \"last\": 3600}\n");
        has_failed = allocator_has_failed();
        deliver(&work);
        expect_everything_once();
        tell("{\"command\": \"forget\", \"target\": \"test\"}");
    }
    assert_true(turn > 100);
    assert_true(embedded_close(&embedded));
    embedded_remove(&embedded);
}

TEST(each_allocation_of_starting_fails_in_turn)
{
    AUTO_BUFFER struct buffer work = {0};
    make_work(&work, 1);
    embedded_prepare(&embedded);
    open_daemon();
    deliver(&work);
    assert_true(embedded_close(&embedded));
    /* Most are SQLite's own, in reading the schema, so the steps widen. */
    bool has_failed = true;
    for (long turn = 0; has_failed; turn += 1 + turn / 64) {
        struct error error;
        allocator_fail_after(turn);
        embedded_open(&embedded, &error);
        embedded_close(&embedded);
        has_failed = allocator_has_failed();
    }
    open_daemon();
    expect_everything_once();
    assert_true(embedded_close(&embedded));
    embedded_remove(&embedded);
}

/* Once the disk is full it stays so, until the test says otherwise. */
static atomic_long writes_left = LONG_MAX;

static ssize_t failing_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    if (writes_left-- > 0)
        return pwrite(fd, bytes, size, offset);
    errno = ENOSPC;
    return -1;
}

/* False once the turn is past the last write. */
static bool fill_disk_at(long turn, bool restarts)
{
    AUTO_BUFFER struct buffer work = {0};
    make_work(&work, 1);
    embedded_prepare(&embedded);
    writes_left = turn;
    open_daemon();
    deliver(&work);
    tell("{\"command\": \"reset\"}");
    expect_everything_once();
    if (restarts)
        embedded_close(&embedded);
    bool was_full = atomic_exchange(&writes_left, LONG_MAX) < 0;
    if (restarts) {
        open_daemon();
        deliver(&work);
    }
    assert_true(embedded_close(&embedded));
    open_daemon();
    assert_null(store_set_aside_path(embedded.daemon.archive.store));
    expect_everything_once();
    assert_true(embedded_close(&embedded));
    embedded_remove(&embedded);
    return was_full;
}

TEST(each_write_fails_in_turn)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find("unix");
    vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)failing_pwrite);
    vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)failing_pwrite);
    long turn = 0;
    while (fill_disk_at(turn, true))
        fill_disk_at(turn++, false);
    assert_true(turn > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_fails_in_turn),
        cmocka_unit_test(each_allocation_of_starting_fails_in_turn),
        cmocka_unit_test(each_write_fails_in_turn),
    };
    return cmocka_run_group_tests(tests, wrap_sqlite, NULL);
}
