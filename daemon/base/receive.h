/* Reads from a Unix socket whose peer may send descriptors. Any thread may call. */
#ifndef DAEMON_BASE_RECEIVE_H
#define DAEMON_BASE_RECEIVE_H

#include <sys/types.h>

/* Like read. Descriptors that come with the bytes are appended to the `*count` in `files`, and the
 * caller owns them. Those past `most` are closed. */
ssize_t receive_with_files(int fd, void *bytes, size_t size, int *files, size_t *count,
                           size_t most);

#endif
