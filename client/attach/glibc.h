/* Where another process's C library keeps what attaching needs. */
#ifndef CLIENT_ATTACH_GLIBC_H
#define CLIENT_ATTACH_GLIBC_H

#include "client/trace/image.h"

/* It borrows from an image. Anything that the process lacks is 0 or NULL. */
struct glibc {
    const struct image_module *loader;
    const struct image_module *libc;
    const struct image_module *threads; /* libpthread, which libc took in at 2.34 */
    uintptr_t stub;                     /* where ours goes */

    uintptr_t dlopen;
    uint32_t dlopen_flags;
    uintptr_t dlerror;
    uintptr_t errno_location;
    uintptr_t timed_lock;
    uintptr_t unlock;
    uintptr_t lock_streams; /* fork takes that lock too */
    uintptr_t unlock_streams;

    uintptr_t load_lock;      /* the mutex that dlopen holds */
    uintptr_t list_lock;      /* and that of dl_iterate_phdr */
    uintptr_t loader_state;   /* an int, which is 0 unless the list of modules is half changed */
    int64_t dlerror_distance; /* from a thread's errno to what its dlerror will say */
};

/* False if anything is missing that attaching cannot do without. */
bool glibc_find(struct glibc *glibc, const struct image *image);

/* The highest N of the GLIBC_2.N that a table of texts holds. */
int glibc_newest_version(const char *texts, size_t size);

/* The N of its version 2.N, as far as its symbols tell. */
int glibc_version(const struct glibc *glibc, const struct image *image);

#endif
