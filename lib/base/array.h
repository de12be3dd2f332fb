/* The growable array. A zeroed one is empty, and growing moves its items. */
#ifndef LIB_BASE_ARRAY_H
#define LIB_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH_OF(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Makes room for `more` further items. False when out of memory. */
#define ARRAY_RESERVE(array, more)                                                                 \
    ((array)->capacity - (array)->count >= (more) ||                                               \
     array_grow(&(array)->items, &(array)->capacity, (array)->count, more,                         \
                sizeof(__typeof__(*(array)->items))))

/* Appends one item, which may be a compound literal. False when out of memory. */
#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, 1)                                                                       \
         ? ((array)->items[(array)->count] = (__VA_ARGS__), ++(array)->count) != 0                 \
         : false)

/* Also walks a TABLE. */
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__((array)->items + 0)(item) = (array)->items;                                    \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array)->count > 1                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)     \
         : (void)0)

#define ARRAY_FREE(array) (free((array)->items), (void)memset(array, 0, sizeof *(array)))

/* For a local ARRAY: frees it when it leaves scope. */
#define AUTO_ARRAY __attribute__((cleanup(array_cleanup)))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

bool array_grow(void *items_pointer, size_t *capacity, size_t count, size_t more, size_t item_size);
void array_cleanup(void *array);

#endif
