/* Checked reads, at the edges of what is mapped. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/unwind/memory.h"

#include <cmocka.h>

static uint8_t block_copy[MEMORY_BLOCK];

static void reads_stop_at_a_hole(void **state)
{
    struct memory memory = {.copy = *state};
    size_t page = (size_t)getpagesize();
    uint8_t *pages =
        mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    for (size_t i = 0; i < 2 * page; i++)
        pages[i] = (uint8_t)i;
    assert_int_equal(mprotect(pages + 2 * page, page, PROT_NONE), 0);

    uint64_t value;
    uintptr_t middle = (uintptr_t)pages + page, end = middle + page;
    assert_int_equal(memory_peek(&memory, middle - 4, 8), 0x03020100fffefdfc);
    assert_int_equal(memory_peek(&memory, end - 2, 2), 0xfffe);
    assert_false(memory_read(&memory, end - 2, 3, &value));
    assert_false(memory_read(&memory, 0, 8, &value));
    assert_false(memory_read(&memory, UINTPTR_MAX - 3, 8, &value));
    assert_int_equal(munmap(pages, 3 * page), 0);
    memory_open(&memory, *state);
    assert_false(memory_read(&memory, middle, 1, &value));
}

static void a_file_that_shrank_is_unreadable(void **state)
{
    struct memory memory = {.copy = *state};
    int file = memfd_create("shrinking", 0);
    assert_int_equal(ftruncate(file, MEMORY_BLOCK), 0);
    void *mapped = mmap(NULL, MEMORY_BLOCK, PROT_READ, MAP_SHARED, file, 0);
    assert_int_equal(ftruncate(file, 0), 0);
    uint64_t value;
    assert_false(memory_read(&memory, (uintptr_t)mapped, 8, &value));
    munmap(mapped, MEMORY_BLOCK);
    close(file);
}

static void cursors_read_numbers_and_stay_failed(void **state)
{
    static const uint8_t bytes[] = {0xe5, 0x8e, 0x26, 0xc0, 0xbb, 0x78, 0xfe, 0xff, 0x80, 0x07};
    struct memory memory = {.copy = *state};
    struct cursor cursor = {&memory, (uintptr_t)bytes, (uintptr_t)bytes + sizeof(bytes) - 1, false};
    assert_int_equal(cursor_uleb(&cursor), 624485);
    assert_int_equal(cursor_sleb(&cursor), -123456);
    assert_int_equal(cursor_signed(&cursor, 2), -2);
    assert_false(cursor.failed);
    cursor_uleb(&cursor);
    assert_true(cursor.failed);
    cursor.at = (uintptr_t)bytes;
    assert_int_equal(cursor_unsigned(&cursor, 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_stop_at_a_hole),
        cmocka_unit_test_prestate(reads_stop_at_a_hole, block_copy),
        cmocka_unit_test(a_file_that_shrank_is_unreadable),
        cmocka_unit_test_prestate(a_file_that_shrank_is_unreadable, block_copy),
        cmocka_unit_test(cursors_read_numbers_and_stay_failed),
    };
    memory_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
