/* The spool: where a process that is ending leaves what it could not give to the daemon. Released
 * names and layouts never change.
 *
 * It is a folder of the socket directory that only a daemon makes, and that only the daemon can
 * list. A stream's file is a spool_header and then what a connection would carry: HELLO, modules
 * with no descriptors, and every batch that is not known to be stored. */
#ifndef SPOOL_FORMAT_H
#define SPOOL_FORMAT_H

#include "wire.h"

#define SPOOL_MAGIC UINT32_C(0x6c707367) /* "gspl" */

#define SPOOL_FOLDER "spool"

/* The daemon touches this file as it starts, and every hour. */
#define SPOOL_ALIVE_NAME "alive"

/* After a uid. An agent appends a byte for each SPOOL_UNIT_SIZE that it is about to write, and a
 * daemon that is at work removes the file within moments. So it both bounds that user's files, and
 * tells later processes not to wait for the daemon. */
#define SPOOL_USAGE_SUFFIX ".usage"

/* After STARTED-STREAM, which sorts by the stream's start and cannot be guessed. An agent writes
 * the first and renames it to the second. The daemon renames that to the third as it reads it, and
 * removes it once the batches are stored. */
#define SPOOL_PARTIAL_SUFFIX ".partial"
#define SPOOL_READY_SUFFIX ".ready"
#define SPOOL_TAKEN_SUFFIX ".taken"

enum { SPOOL_UNIT_SIZE = 4096, SPOOL_MAX_USER_SIZE = 64 << 20 };

struct spool_header {
    uint32_t magic;
    uint32_t pid;
    uint64_t pid_namespace; /* the inode of /proc/self/ns/pid, or 0 */
};

#endif
