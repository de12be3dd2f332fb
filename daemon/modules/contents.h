/* Reads files that a peer has passed, which may be anything and may change meanwhile.
 * These block, and never move a descriptor's offset, which the peer shares. */
#ifndef DAEMON_MODULES_CONTENTS_H
#define DAEMON_MODULES_CONTENTS_H

#include <stdint.h>

#include "lib/base/error.h"

#define MAX_MODULE_SIZE (UINT64_C(4) << 30)

/* What a file should still be. A member that is 0 is not checked. */
struct file_stamp {
    uint64_t size;
    int64_t modified_ns;
};

/* Whether it is a regular ELF file that can be read, within the limit, and as stamped. */
bool contents_check(int fd, struct file_stamp stamp, struct error *error);

bool contents_are_equal(int fd, int other_fd, uint64_t size);

/* Makes a new file and syncs it. After a failure, the caller removes what there is of it. The code
 * is ERROR_BAD_FILE if the fault is the source's. */
bool contents_copy(int fd, uint64_t size, int directory, const char *name, struct error *error);

#endif
