/* Call frame instructions, their expressions, the rule cache, and the limits of a walk. */
#include <setjmp.h>
#include <stdarg.h>

#include "agent/unwind/code_map.h"
#include "agent/unwind/rule_cache.h"
#include "agent/unwind/unwind.h"
#include "common/unwind/expression.h"

#include <cmocka.h>

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

enum { FUNCTION = 0x1000, FUNCTION_SIZE = 64 };

static bool row_at(uintptr_t offset, struct cfi_row *row, const uint8_t *program, size_t size)
{
    /* The CFA is sp + 8, and the return address is just below it. */
    static const uint8_t common[] = {0x0c, REGISTER_SP, 8, 0x80 | REGISTER_RETURN, 1};
    struct memory memory = {0};
    struct fde fde = {
        .function = FUNCTION,
        .size = FUNCTION_SIZE,
        .code_factor = 1,
        .data_factor = (uint64_t)-8,
        .return_register = REGISTER_RETURN,
        .common_program = {&memory, (uintptr_t)common, (uintptr_t)common + sizeof(common), false},
        .program = {&memory, (uintptr_t)program, (uintptr_t)program + size, false},
    };
    return cfi_find_row(&fde, FUNCTION + offset, row);
}

static void rows_follow_a_prologue_and_an_early_return(void **state)
{
    (void)state;
    static const uint8_t program[] = {
        0x41,
        0x0e,
        16,
        0x80 | REGISTER_FP,
        2, /* at 1: the frame pointer is pushed */
        0x48,
        0x0a,
        0x0e,
        8,
        0xc0 | REGISTER_FP, /* at 9: remember, and pop it */
        0x41,
        0x0b, /* at 10: as remembered */
    };
    static const int32_t offsets[] = {8, 16, 16, 16, 16, 16, 16, 16, 16, 8, 16, 16};
    for (size_t at = 0; at < sizeof(offsets) / sizeof(*offsets); at++) {
        struct cfi_row row;
        assert_true(row_at(at, &row, program, sizeof(program)));
        assert_int_equal(row.cfa_offset, offsets[at]);
        assert_int_equal(row.kinds[REGISTER_FP], offsets[at] == 16 ? CFI_AT_OFFSET : CFI_SAME);
    }
}

static void bad_programs_are_refused(void **state)
{
    (void)state;
    struct cfi_row row;
    assert_false(row_at(0, &row, BYTES(0x0b)));
    assert_false(row_at(0, &row, BYTES(0x0a, 0x0a, 0x0a, 0x0a, 0x0a)));
    assert_false(row_at(0, &row, BYTES(0x0e, 0x80)));
    assert_false(row_at(0, &row, BYTES(0x0e, 0xff, 0xff, 0xff, 0xff, 0x7f)));
    assert_false(row_at(0, &row, BYTES(0x0f, 9, 0x30)));
    assert_false(row_at(0, &row, BYTES(0x3f, 0)));
    assert_true(row_at(0, &row, BYTES(0x05, 100, 2))); /* a vector register */
}

static void only_plain_rows_are_shortened(void **state)
{
    (void)state;
    struct cfi_row row;
    struct rule rule = {0};
    assert_true(row_at(0, &row, BYTES(0x80 | REGISTER_FP, 2)) && rule_from_row(&row, &rule));
    assert_int_equal(rule.kind, RULE_PLAIN);
    assert_true(row_at(0, &row, BYTES(0x07, REGISTER_RETURN)) && rule_from_row(&row, &rule));
    assert_int_equal(rule.kind, RULE_OUTERMOST);
    assert_true(row_at(0, &row, BYTES(0x09, REGISTER_RETURN, 5)) && !rule_from_row(&row, &rule));
    assert_true(row_at(0, &row, BYTES(0x0f, 1, 0x30)) && !rule_from_row(&row, &rule));
    assert_true(row_at(0, &row, BYTES(0x80 | REGISTER_FP, 0x80, 0x80, 4)));
    assert_false(rule_from_row(&row, &rule));
}

#define REFUSED INT64_C(0x7e7e7e7e)

/* The stack pointer is 1000, and the frame pointer points at the number 77. */
static int64_t evaluate(const uint8_t *operations, size_t size)
{
    static const uint64_t pointed_at = 77;
    uint8_t block[32] = {(uint8_t)size};
    struct address_space space = {0};
    struct frame frame = {.pc = 0x100b};
    uint64_t result;
    for (size_t i = 0; i < size; i++)
        block[i + 1] = operations[i];
    frame_set(&frame, REGISTER_SP, 1000);
    frame_set(&frame, REGISTER_FP, (uintptr_t)&pointed_at);
    bool evaluated = expression_evaluate(&space, &frame, (uintptr_t)block, NULL, &result);
    return evaluated ? (int64_t)result : REFUSED;
}

static void expressions_compute(void **state)
{
    (void)state;
    /* A PLT stub's: sp + 8 + (((pc & 15) >= 11) << 3) */
    assert_int_equal(evaluate(BYTES(0x70 + REGISTER_SP, 8, 0x92, REGISTER_PC, 0, 0x3f, 0x1a, 0x3b,
                                    0x2a, 0x33, 0x24, 0x22)),
                     1016);
    assert_int_equal(evaluate(BYTES(0x70 + REGISTER_FP, 0, 0x06, 0x23, 3)), 80);
    assert_int_equal(evaluate(BYTES(0x09, 0xf9, 0x32, 0x1b)), -3);
    assert_int_equal(evaluate(BYTES(0x31, 0x32, 0x34, 0x17, 0x1c, 0x1c)), 5);
    assert_int_equal(evaluate(BYTES(0x35, 0x31, 0x28, 1, 0, 0x1f)), 5);
    assert_int_equal(evaluate(BYTES(0x35, 0x30, 0x28, 1, 0, 0x1f)), -5);
    assert_int_equal(evaluate(BYTES(0x31, 0x08, 63, 0x24, 0x09, 0xff, 0x1b)), INT64_MIN);
}

static void bad_expressions_are_refused(void **state)
{
    (void)state;
    assert_int_equal(evaluate(BYTES(0x31, 0x22)), REFUSED);               /* too few values */
    assert_int_equal(evaluate(BYTES(0x31, 0x2f, 0xfc, 0xff)), REFUSED);   /* too many */
    assert_int_equal(evaluate(BYTES(0x31, 0x2f, 0xfd, 0xff)), REFUSED);   /* for ever */
    assert_int_equal(evaluate(BYTES(0x31, 0x2f, 0x10, 0x00)), REFUSED);   /* jumps outside */
    assert_int_equal(evaluate(BYTES(0x31, 0x30, 0x1b)), REFUSED);         /* divides by zero */
    assert_int_equal(evaluate(BYTES(0x70 + REGISTER_SP, 0, 6)), REFUSED); /* reads a hole */
    assert_int_equal(evaluate(BYTES(0x70, 0)), REFUSED);                  /* unknown register */
}

static bool is_cached(uintptr_t address)
{
    struct rule rule;
    return rule_cache_find(&(struct rule_key){address, code_map_generation(), false}, &rule);
}

static void store(uintptr_t address)
{
    rule_cache_store(&(struct rule_key){address, code_map_generation(), false}, address,
                     &(struct rule){.size = 1});
}

static void a_leafs_rule_serves_its_whole_row_and_no_more(void **state)
{
    (void)state;
    struct cfi_row row;
    struct rule rule;
    /* The frame grows at 3 and at 20. */
    assert_true(row_at(9, &row, BYTES(0x43, 0x0e, 16, 0x51, 0x0e, 24)) &&
                rule_from_row(&row, &rule));
    struct rule_key key = {FUNCTION + 9, code_map_generation(), true};
    rule_cache_store(&key, row.start, &rule);
    for (uintptr_t at = 0; at < FUNCTION_SIZE; at++) {
        key.address = FUNCTION + at;
        assert_int_equal(rule_cache_find(&key, &rule), at >= 3 && at < 20);
    }
    assert_true(row_at(21, &row, BYTES(0x43, 0x0e, 16, 0x51, 0x0e, 24)));
    assert_true(row.start == FUNCTION + 20 && row.end == FUNCTION + FUNCTION_SIZE);
}

static void unloading_empties_the_cache(void **state)
{
    (void)state;
    store(FUNCTION);
    assert_true(is_cached(FUNCTION) && !is_cached(FUNCTION + 1));
    unwind_begin_unload();
    store(FUNCTION + 2);
    assert_false(is_cached(FUNCTION) || is_cached(FUNCTION + 2) || code_map_hold());
    unwind_end_unload();
    assert_false(is_cached(FUNCTION) || is_cached(FUNCTION + 2));

    unwind_begin_unload();
    unwind_after_fork();
    store(FUNCTION);
    assert_true(is_cached(FUNCTION) && code_map_hold());
    code_map_release();
}

static void listed_modules_are_found_until_forgotten(void **state)
{
    (void)state;
    uintptr_t header = 0;
    unwind_add_module(0x10000, 0x20000, (void *)0x18000);
    assert_true(code_map_find(0x1ffff, &header));
    assert_int_equal(header, 0x18000);
    assert_false(code_map_find(0x20000, &header));
    unwind_forget_code();
    assert_false(code_map_find(0x1ffff, &header));
}

__attribute__((noinline)) static void walk_from_depth(int depth, struct unwind_result *result)
{
    ucontext_t context;
    if (depth) {
        walk_from_depth(depth - 1, result);
    } else {
        getcontext(&context);
        unwind_interrupted(&context, result);
    }
    __asm__ volatile("" ::: "memory");
}

static void a_stack_is_whole_only_if_it_fits(void **state)
{
    (void)state;
    static uintptr_t addresses[1024];
    struct unwind_result result = {.addresses = addresses, .capacity = 1024};
    walk_from_depth(600, &result);
    assert_true(result.whole);
    assert_in_range(result.depth, 603, 620);
    assert_int_equal(addresses[1], addresses[600]);

    result.capacity = result.depth;
    walk_from_depth(600, &result);
    assert_true(result.whole);
    walk_from_depth(601, &result);
    assert_false(result.whole);
    assert_int_equal(result.depth, result.capacity);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_follow_a_prologue_and_an_early_return),
        cmocka_unit_test(bad_programs_are_refused),
        cmocka_unit_test(only_plain_rows_are_shortened),
        cmocka_unit_test(expressions_compute),
        cmocka_unit_test(bad_expressions_are_refused),
        cmocka_unit_test(a_leafs_rule_serves_its_whole_row_and_no_more),
        cmocka_unit_test(unloading_empties_the_cache),
        cmocka_unit_test(listed_modules_are_found_until_forgotten),
        cmocka_unit_test(a_stack_is_whole_only_if_it_fits),
    };
    unwind_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
