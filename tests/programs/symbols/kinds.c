/* Functions that the compiler clones, splits, inlines or leaves without a hook. Link with twin.c.
 */
#include <stdio.h>

#include "burn.h"

void call_twin(int times);
int guarded(int value);

static volatile int sink;

static DISTINCT void helper(void)
{
    sink++;
}

static __attribute__((noinline)) int scaled(int value, int factor)
{
    sink += value * factor;
    return sink;
}

/* gcc inlines the test into some callers, and makes guarded.part.0 of the rest. */
int guarded(int value)
{
    if (__builtin_expect(value % 2 == 0, 1))
        return 0;
    for (int i = 0; i < 3; i++) {
        sink += snprintf(NULL, 0, "%d", value + i);
        sink += snprintf(NULL, 0, "%x", value - i);
        sink += snprintf(NULL, 0, "%o", value * i);
    }
    return sink;
}

static DISTINCT int odd_caller(void)
{
    return guarded(sink | 1) + guarded(sink | 3);
}

static DISTINCT __attribute__((no_instrument_function)) void uncounted(void)
{
    burn(0.1);
}

static inline __attribute__((always_inline)) void folded_in(void)
{
    burn(0.1); /* calls burn */
}

static DISTINCT void host(void)
{
    folded_in(); /* calls folded_in */
}

int main(void)
{
    int (*volatile through_head)(int) = guarded;
    for (int i = 0; i < 10; i++) {
        helper();
        scaled(i, 3);
        through_head(i);
    }
    odd_caller();
    call_twin(20);
    uncounted();
    host();
    return 0;
}
