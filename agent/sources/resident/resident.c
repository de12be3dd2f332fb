/* Reads the resident size from /proc. Runs in the sender, but for `start`. */
#include "agent/sources/resident/resident.h"

#include <fcntl.h>

#include "agent/base/text.h"
#include "agent/batch/backlog.h"

static struct {
    int file;            /* held open, as it cannot be opened after chroot; or -1 */
    uint64_t connection; /* the latest on which a batch has given the size */
} resident;

static bool start(int64_t process_ns)
{
    (void)process_ns;
    resident.file = -1;
    resident.connection = 1;
    return true;
}

static void sender_end(void)
{
    sys_close(resident.file);
    resident.file = -1;
}

/* The line gives pages: all that are mapped, the resident ones, and those of them that are files'
 * or shared. The thread's own file works even after the main thread has left. */
struct resident resident_read(void)
{
    char line[128];
    if (resident.file < 0)
        resident.file = sys_open(AT_FDCWD, "/proc/thread-self/statm");
    long length =
        resident.file < 0 ? 0 : sys_call(SYS_pread64, resident.file, line, sizeof line - 1, 0);
    if (length > 0) {
        line[length] = '\0';
        const char *all = text_next_word(line), *shared = text_next_word(all);
        int64_t page_size = (int64_t)sys_page_size();
        batch_set_resident((struct resident){(int64_t)text_number(&all, 10) * page_size,
                                             (int64_t)text_number(&shared, 10) * page_size});
    }
    return batch_resident();
}

static void begin_harvest(enum harvest_kind kind)
{
    if (resident.file >= 0 || !harvest_ends_brief_process(kind))
        resident_read();
}

/* A new daemon would not hear from an idle process. */
static int64_t next_look(void)
{
    return resident.connection < backlog.connections ? 0 : NO_LOOK;
}

static void look(void)
{
    resident.connection = backlog.connections;
    if (resident_read().bytes)
        batch_keep();
}

const struct source resident_source = {
    .start = start,
    .sender_end = sender_end,
    .begin_harvest = begin_harvest,
    .next_look = next_look,
    .look = look,
};
