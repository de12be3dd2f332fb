/* Counts down to the allocation that is to fail, behind the linker's --wrap. */
#include "tests/unit/support/failing_allocator.h"

#include <jansson.h>
#include <stdatomic.h>

static atomic_long allocations_left = -1;

static bool must_fail(void)
{
    return allocations_left >= 0 && allocations_left-- == 0;
}

#define WRAP(name, parameters, arguments)                                                          \
    void *real_##name parameters __asm__("__real_" #name);                                         \
    void *wrap_##name parameters __asm__("__wrap_" #name);                                         \
    void *wrap_##name parameters                                                                   \
    {                                                                                              \
        return must_fail() ? NULL : real_##name arguments;                                         \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))

/* Before any test can have started a thread that uses jansson. */
__attribute__((constructor)) static void wrap_jansson(void)
{
    json_set_alloc_funcs(wrap_malloc, free);
}

void allocator_fail_after(long successes)
{
    allocations_left = successes;
}

bool allocator_has_failed(void)
{
    bool failed = allocations_left < 0;
    allocations_left = -1;
    return failed;
}
