/* Reads and writes whole files. Errors name the path. */
#ifndef LIB_BASE_FILE_H
#define LIB_BASE_FILE_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"

/* Appends a file, or a pipe up to its end. More than `max_size` bytes is an ERROR_LIMIT, and a
 * missing file an ERROR_NOT_FOUND. */
bool file_read(struct buffer *out, const char *path, size_t max_size, struct error *error);

/* A regular file appears whole or not at all, and one that it replaces passes on its permissions. A
 * symbolic link is followed and kept. A FIFO, a device or /dev/stdout is written to as it is, and
 * "-" is standard output. */
bool file_write(const char *path, const void *bytes, size_t size, struct error *error);

/* The same for a buffer, which is an error if it has `failed`. */
bool file_write_buffer(const char *path, const struct buffer *content, struct error *error);

/* Whether file_write is likely to work, for asking before a long wait. Changes nothing. */
bool file_check_writable(const char *path, struct error *error);

/* Carries on after short writes and signals. False with errno set. */
bool file_write_all(int fd, const void *bytes, size_t size);

/* Closes every descriptor from `first` up. For a process with one thread. */
void file_close_from(int first);

#endif
