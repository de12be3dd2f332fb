/* Reads a thread's stack pointer and pc from /proc. Runs in the sender. */
#include "agent/record/position.h"

#include "agent/base/text.h"
#include "agent/record/tasks.h"

/* Below the usual limit, so that modules and the socket still get descriptors. */
enum { HIGHEST_HELD_FD = 800 };

DEFINE_PART(thread, task_file, file_of);

void position_close(const struct thread *thread)
{
    tasks_close_held(file_of(thread));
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
    char line[256];
    long length = tasks_read_held(file_of(thread), HIGHEST_HELD_FD, thread->tid, "syscall", line,
                                  sizeof line);
    return length < 0 ? (int)length : parse_position(line, sp, pc);
}
