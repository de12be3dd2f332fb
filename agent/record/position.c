/* Reads a thread's stack pointer and pc from /proc. Runs in the sender. */
#include "agent/record/position.h"

#include "agent/base/text.h"
#include "agent/record/tasks.h"

/* Below the usual limit, so that modules and the socket still get descriptors. */
enum { HIGHEST_HELD_FD = 800 };

struct position_file {
    int fd_plus_one;
};

DEFINE_PART(thread, position_file, file_of);

void position_close(const struct thread *thread)
{
    sys_close(file_of(thread)->fd_plus_one - 1);
    file_of(thread)->fd_plus_one = 0;
}

/* The line is "running", or ends with the stack pointer and the pc. */
static bool parse_position(const char *line, uintptr_t *sp, uintptr_t *pc)
{
    *sp = *pc = 0;
    for (const char *word = line; *word; word = text_next_word(word)) {
        const char *digits = text_after(word, "0x");
        *sp = *pc;
        *pc = digits ? text_number(&digits, 16) : 0;
    }
    return *sp && *pc;
}

int position_read(const struct thread *thread, uintptr_t *sp, uintptr_t *pc)
{
    int fd = file_of(thread)->fd_plus_one - 1;
    if (fd < 0)
        fd = tasks_open(thread->tid, "syscall");
    if (fd < 0)
        return fd;
    char line[256];
    long length = sys_call(SYS_pread64, fd, line, sizeof line - 1, 0);
    file_of(thread)->fd_plus_one = fd + 1;
    if (fd > HIGHEST_HELD_FD)
        position_close(thread);
    if (length < 0)
        return (int)length;
    line[length] = '\0';
    return parse_position(line, sp, pc);
}
