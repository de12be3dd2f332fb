/* Parses /proc/self/maps. Runs in the sender.
 * dl_iterate_phdr would be simpler, but it takes a lock, and hangs under fork and dlopen. */
#include "agent/modules/maps.h"

#include <fcntl.h>
#include <limits.h>

#include "agent/base/text.h"

#define DELETED " (deleted)"

/* The kernel writes a newline in a name as \012. */
static void unescape(char *path)
{
    for (const char *in = path; (*path = *in); path++) {
        const char *rest = text_after(in, "\\012");
        if (rest)
            *path = '\n';
        in = rest ? rest : in + 1;
    }
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH. `mapping` holds the previous file's line. */
static bool parse_file(char *line, struct mapping *mapping)
{
    const char *permissions = text_next_word(line), *offset = text_next_word(permissions);
    const char *inode = text_next_word(text_next_word(offset)), *range = line;
    char *path = line + (text_next_word(inode) - line);
    if (*path != '/' && !text_equal(path, VDSO_PATH))
        return false;

    uint64_t previous_inode = mapping->inode;
    mapping->start = text_number(&range, 16);
    range++;
    mapping->end = text_number(&range, 16);
    mapping->executable = permissions[2] == 'x';
    mapping->offset = text_number(&offset, 16);
    mapping->inode = text_number(&inode, 10);
    if (!mapping->offset)
        mapping->header = mapping->start;
    else if (mapping->inode != previous_inode)
        mapping->header = 0;

    size_t length = text_length(path), suffix = sizeof DELETED - 1;
    mapping->deleted = length > suffix && text_equal(path + length - suffix, DELETED);
    if (mapping->deleted)
        path[length - suffix] = '\0';
    unescape(path);
    mapping->path = path;
    return true;
}

static bool parse_private(char *line, struct mapping *mapping)
{
    const char *permissions = text_next_word(line), *range = line;
    const char *inode = text_next_word(text_next_word(text_next_word(permissions)));
    mapping->inode = text_number(&inode, 10);
    mapping->start = text_number(&range, 16);
    range++;
    mapping->end = text_number(&range, 16);
    return text_after(permissions, "rw-p") || text_after(permissions, "rwxp");
}

typedef bool line_parser(char *line, struct mapping *mapping);

static bool visit_file(const char *name, line_parser *parse, void (*visit)(const struct mapping *))
{
    static char text[2 * PATH_MAX];
    struct mapping mapping = {0};
    int fd = sys_open(AT_FDCWD, name);
    bool any = false;
    long got = fd;
    for (size_t held = 0;
         fd >= 0 && (got = sys_call(SYS_read, fd, text + held, sizeof text - held)) > 0;) {
        char *line = text, *end = text + held + got;
        for (char *next = text + held; next < end; next++) {
            if (*next != '\n')
                continue;
            *next = '\0';
            if (parse(line, &mapping))
                visit(&mapping);
            line = next + 1;
        }
        held = (size_t)(end - line) % sizeof text;
        bytes_copy(text, line, held);
        any = true;
    }
    sys_close(fd);
    return any && got == 0;
}

bool maps_visit(void (*visit)(const struct mapping *))
{
    /* The first is empty once the main thread has left, but is the only one that qemu emulates. */
    return visit_file("/proc/self/maps", parse_file, visit) ||
           visit_file("/proc/thread-self/maps", parse_file, visit);
}

bool maps_visit_private(void (*visit)(const struct mapping *))
{
    return visit_file("/proc/thread-self/maps", parse_private, visit);
}
