/* The digest of a stack, on stacks and rules that are made up. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/unwind/code_map.h"
#include "agent/unwind/digest.h"
#include "agent/unwind/rule_cache.h"
#include "tests/unit/support/unit.h"

/* Return addresses. A frame of the first two is two words, and the third has a frame pointer. */
enum { ONE = 0x10001, OTHER = 0x20001, FRAMED = 0x30001, ENTRY = 0x40001, UNKNOWN = 0x50001 };

static void store_rule(uintptr_t return_address)
{
    struct cfi_row row = {.end = 1,
                          .cfa_kind = CFI_IS_OFFSET,
                          .cfa_register = return_address == FRAMED ? REGISTER_FP : REGISTER_SP,
                          .cfa_offset = 16,
                          .return_register = REGISTER_RETURN};
    row.kinds[REGISTER_RETURN] = return_address == ENTRY ? CFI_UNDEFINED : CFI_AT_OFFSET;
    row.operands[REGISTER_RETURN] = -8;
    struct rule rule;
    assert_true(rule_from_row(&row, &rule));
    rule_cache_store(&(struct rule_key){return_address - 1, code_map_generation(), false},
                     return_address - 1, &rule);
}

static int store_rules(void **state)
{
    (void)state;
    for (uintptr_t address = ONE; address <= ENTRY; address += OTHER - ONE)
        store_rule(address);
    return 0;
}

/* 0 if there is none. Any other must be that of the unwinder's stack. */
static uint64_t digest_at(const uintptr_t *pushed, const uintptr_t *fp)
{
    uint64_t registers[REGISTER_COUNT] = {[REGISTER_FP] = (uintptr_t)fp}, digest;
    if (!digest_of_caller(registers, pushed, &digest))
        return 0;
    uintptr_t addresses[8];
    struct unwind_result stack = {.addresses = addresses, .capacity = 8};
    unwind_caller(registers, pushed, &stack);
    assert_true(stack.whole);
    assert_int_equal(digest, digest_of_stack(&stack));
    stack.whole = false;
    assert_int_not_equal(digest, digest_of_stack(&stack));
    return digest;
}

TEST(it_follows_return_addresses_and_nothing_else)
{
    uintptr_t stack[] = {ONE, 0, ONE, 0, ENTRY};
    uint64_t first = digest_at(stack, NULL);
    assert_int_not_equal(first, 0);
    stack[1] = stack[3] = OTHER;
    assert_int_equal(digest_at(stack, NULL), first);
    stack[2] = OTHER;
    assert_int_not_equal(digest_at(stack, NULL), first);
    assert_int_not_equal(digest_at(stack, NULL), 0);
}

TEST(a_frame_pointer_leads_past_dead_frames)
{
    const uintptr_t stack[] = {FRAMED, 0, ONE, 0, ENTRY, 0, OTHER, 0, ENTRY};
    uint64_t near = digest_at(stack, stack + 1), far = digest_at(stack, stack + 5);
    assert_true(near && far && near != far);
}

TEST(there_is_none_without_a_rule_for_each_frame)
{
    uintptr_t stack[] = {ONE, 0, UNKNOWN, 0, ENTRY};
    assert_int_equal(digest_at(stack, NULL), 0);
    stack[2] = ONE;
    unwind_forget_code();
    assert_int_equal(digest_at(stack, NULL), 0);
}

TEST(there_is_none_for_a_stack_that_loops_or_runs_off_its_end)
{
    const uintptr_t loop[] = {FRAMED, 0, FRAMED};
    assert_int_equal(digest_at(loop, loop + 1), 0);

    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && !mprotect(pages, page, PROT_READ | PROT_WRITE));
    uintptr_t *last = (uintptr_t *)(pages + page) - 1;
    *last = ONE;
    assert_int_equal(digest_at(last, NULL), 0);
    munmap(pages, 2 * page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(it_follows_return_addresses_and_nothing_else, store_rules),
        cmocka_unit_test_setup(a_frame_pointer_leads_past_dead_frames, store_rules),
        cmocka_unit_test_setup(there_is_none_without_a_rule_for_each_frame, store_rules),
        cmocka_unit_test_setup(there_is_none_for_a_stack_that_loops_or_runs_off_its_end,
                               store_rules),
    };
    unwind_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
