/* Growth of an ARRAY. */
#include "lib/base/array.h"

#include <stdint.h>

enum { FIRST_CAPACITY = 8 };

bool array_grow(void *items_pointer, size_t *capacity, size_t count, size_t more, size_t item_size)
{
    if (more > SIZE_MAX / 4 - count)
        return false;
    size_t wanted = *capacity ? *capacity * 2 : FIRST_CAPACITY;
    if (wanted < count + more)
        wanted = count + more;

    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, wanted, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = wanted;
    return true;
}

void array_cleanup(void *array)
{
    void *items;
    memcpy(&items, array, sizeof items);
    free(items);
}
