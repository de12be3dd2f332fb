/* memcpy and memset for shared code. The agent has its own, which call nothing and use no vector
 * register. Any other program that links such code supplies them too. */
#ifndef COMMON_UNWIND_BYTES_H
#define COMMON_UNWIND_BYTES_H

#include <stddef.h>

void bytes_copy(void *to, const void *from, size_t size);
void bytes_zero(void *to, size_t size);

#endif
