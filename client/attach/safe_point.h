/* Decides whether a stopped thread may call dlopen, which takes the loader's locks and allocates.
 * It may not while it is inside the loader, an allocator or fork, at any depth of its stack. */
#ifndef CLIENT_ATTACH_SAFE_POINT_H
#define CLIENT_ATTACH_SAFE_POINT_H

#include "client/attach/glibc.h"
#include "client/trace/tracee.h"

struct unsafe_function {
    uintptr_t start;
    uintptr_t end;
    const char *name;
};

/* It borrows from an image and its glibc. */
struct unsafe_code {
    const struct glibc *glibc;
    uintptr_t malloc; /* glibc's */
    ARRAY(struct unsafe_function) functions;
    ARRAY(const struct image_module *) allocators; /* the others that define malloc */
};

/* Fills in a zeroed structure. False when out of memory. */
bool unsafe_code_find(struct unsafe_code *code, const struct glibc *glibc,
                      const struct image *image);
void unsafe_code_free(struct unsafe_code *code);

/* Whether a call is one in which programs wait or do their I/O, and allocators do not. */
bool safe_point_allows_call(const struct system_call *call);

/* NULL if the thread is at a safe point, else where it is: "malloc", say. */
const char *safe_point_obstacle(const struct unsafe_code *code, const struct tracee *tracee,
                                pid_t inner_tid);

#endif
