/* Walks a stack through a module whose unwind tables, code and stack are all the input. It lies
 * between two holes, so any read that is not checked faults.
 *
 * Sources: $(filter %.c,$(UNWIND_SOURCE_FILES)) agent/base/own_memory.c agent/base/sys.c
 * Options: -max_len=1024 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/unwind/frame.h"
#include "agent/unwind/unwind.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { CAPACITY = 16, WORD = sizeof(uintptr_t), STACK_WORDS = 32 };

/* The input starts with this, and the .eh_frame_hdr follows. */
struct start {
    uint8_t pc;
    uint8_t is_blocked;
    uint8_t stack[STACK_WORDS]; /* odd ones point into the module, and even ones into the stack */
};

static uint8_t *map_between_holes(size_t page)
{
    uint8_t *pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_READ | PROT_WRITE))
        abort();
    return pages + page;
}

static void walk_interrupted(uintptr_t pc, const uintptr_t *stack, struct unwind_result *result)
{
    static ucontext_t context;
    for (unsigned number = 0; number <= REGISTER_COUNT; number++) {
        uintptr_t value = number == REGISTER_SP ? (uintptr_t)stack : stack[number % STACK_WORDS];
        value = number == REGISTER_COUNT ? pc : value;
        memcpy((char *)&context + machine_context_offset(number), &value, WORD);
    }
    unwind_interrupted(&context, result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t *module_page, *stack_page;
    size_t page = (size_t)getpagesize();
    if (!module_page) {
        unwind_init();
        module_page = map_between_holes(page);
        stack_page = map_between_holes(page);
    }
    if (size < sizeof(struct start) || size > page)
        return 0;
    const struct start *start = (const struct start *)data;
    size -= sizeof(*start);
    memset(module_page, 0, page);
    uint8_t *module = memcpy(module_page + page - size, start + 1, size);
    uintptr_t *stack = (uintptr_t *)(stack_page + page) - STACK_WORDS;
    for (size_t i = 0; i < STACK_WORDS; i++) {
        uintptr_t place = start->stack[i] / 2;
        stack[i] =
            start->stack[i] % 2 ? (uintptr_t)module + place : (uintptr_t)stack + place * WORD;
    }
    unwind_forget_code();
    unwind_add_module((uintptr_t)module_page, (uintptr_t)module_page + 2 * page, module);

    uintptr_t addresses[CAPACITY], pc = (uintptr_t)module + start->pc;
    struct unwind_result result = {.addresses = addresses, .capacity = CAPACITY};
    if (start->is_blocked == 1)
        unwind_blocked(pc, (uintptr_t)stack, &result);
    else
        walk_interrupted(pc, stack, &result);
    if (result.depth < 1 || result.depth > CAPACITY)
        abort();
    return 0;
}
