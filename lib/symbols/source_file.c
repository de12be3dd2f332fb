/* Looks for a source file where it was compiled, and where the user says that it is now. */
#include "lib/symbols/source_file.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/file.h"

enum { MAX_SOURCE_SIZE = 256 << 20 };

/* Debug information can name a FIFO, a device or a file in /proc, which claims to be empty. */
static bool read_regular(struct buffer *text, const char *path, time_t *modified)
{
    struct stat status;
    struct error ignored;
    buffer_truncate(text, 0);
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        !file_read(text, path, MAX_SOURCE_SIZE, &ignored))
        return false;
    if (modified)
        *modified = status.st_mtime;
    return true;
}

static bool read_under(struct buffer *text, const char *path, const char *folder, size_t length,
                       time_t *modified)
{
    for (const char *tail = path; tail && *tail; tail = strchr(tail + 1, '/')) {
        char moved[PATH_MAX];
        int size = snprintf(moved, sizeof moved, "%.*s/%s", (int)length, folder, tail);
        if (size < (int)sizeof moved && read_regular(text, moved, modified))
            return true;
    }
    return false;
}

bool source_file_read(struct buffer *text, const char *path, struct source_folders folders,
                      time_t *modified)
{
    ARRAY_EACH (list, &folders) {
        for (const char *folder = *list; *folder; folder += *folder == ':') {
            size_t length = strcspn(folder, ":");
            if (length && read_under(text, path, folder, length, modified))
                return true;
            folder += length;
        }
    }
    return read_regular(text, path, modified) || read_under(text, path, ".", 1, modified);
}
