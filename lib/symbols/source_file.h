/* Reads a source file that debug information names, on the machine of the user who asks. */
#ifndef LIB_SYMBOLS_SOURCE_FILE_H
#define LIB_SYMBOLS_SOURCE_FILE_H

#include <time.h>

#include "lib/base/array.h"
#include "lib/base/buffer.h"

/* Each text is one or more folders, with colons between them. */
struct source_folders {
    const char *const *items;
    size_t count;
};

/* Tries each tail of the path, longest first, under each folder; then the path itself; then its
 * tails under the current folder. It reads only regular files. `modified` may be NULL. */
bool source_file_read(struct buffer *text, const char *path, struct source_folders folders,
                      time_t *modified);

#endif
