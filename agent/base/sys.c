/* Raw system calls and byte operations. Safe everywhere. */
#include "agent/base/sys.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

void *sys_map(size_t size)
{
    long memory = sys_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory < 0)
        return NULL;
    /* Most of what we map is never touched, and a huge page would make all of it resident. */
    sys_call(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    return (void *)memory;
}

void sys_unmap(void *memory, size_t size)
{
    if (memory)
        sys_call(SYS_munmap, memory, size);
}

int64_t sys_clock(int clock)
{
    struct timespec now = {0};
    long result = sys_call(SYS_clock_gettime, clock, &now);
    return result < 0 ? result : now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int sys_open(int directory, const char *path)
{
    return (int)sys_call(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

void sys_close(int fd)
{
    if (fd >= 0)
        sys_call(SYS_close, fd);
}

long sys_read_file(int directory, const char *path, char *text, size_t capacity)
{
    int fd = sys_open(directory, path);
    long length = fd < 0 ? fd : sys_call(SYS_read, fd, text, capacity - 1);
    sys_close(fd);
    text[length < 0 ? 0 : length] = '\0';
    return length;
}

/* Copies upwards, so `to` may overlap `from` from below. */
void bytes_copy(void *to, const void *from, size_t size)
{
    char *out = to;
    const char *in = from;
    for (; size >= sizeof(any_word); size -= sizeof(any_word)) {
        *(any_word *)out = *(const any_word *)in;
        out += sizeof(any_word);
        in += sizeof(any_word);
    }
    while (size--)
        *out++ = *in++;
}

void bytes_zero(void *to, size_t size)
{
    char *out = to;
    for (; size >= sizeof(any_word); size -= sizeof(any_word), out += sizeof(any_word))
        *(any_word *)out = 0;
    while (size--)
        *out++ = 0;
}

bool bytes_equal(const void *a, const void *b, size_t size)
{
    const char *left = a, *right = b;
    for (; size >= sizeof(any_word); size -= sizeof(any_word)) {
        if (*(const any_word *)left != *(const any_word *)right)
            return false;
        left += sizeof(any_word);
        right += sizeof(any_word);
    }
    while (size--)
        if (*left++ != *right++)
            return false;
    return true;
}
