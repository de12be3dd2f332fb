/* Fails one chosen allocation. Link with $(WRAP_ALLOCATOR). */
#ifndef TESTS_UNIT_SUPPORT_FAILING_ALLOCATOR_H
#define TESTS_UNIT_SUPPORT_FAILING_ALLOCATOR_H

#include <stdbool.h>

/* Lets `successes` allocations through, jansson's too, and fails the next. */
void allocator_fail_after(long successes);

/* Stops failing, and says whether that allocation was reached. */
bool allocator_has_failed(void);

#endif
