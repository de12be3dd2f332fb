/* Raw system calls and byte operations. Safe everywhere. */
#include "agent/base/sys.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <time.h>

enum { BRIEF_SLEEP_NS = 20000, SMALLEST_PAGE = 4096 };

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

int64_t sys_clock(int clock)
{
    struct timespec now = {0};
    long result = sys_call(SYS_clock_gettime, clock, &now);
    return result < 0 ? result : now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t sys_now(void)
{
    static _Atomic int64_t fallback = FALLBACK_TIME;
    int64_t now = sys_clock(CLOCK_MONOTONIC);
    return now >= 0 ? now : atomic_fetch_add(&fallback, 100 * NS_PER_MS);
}

size_t sys_page_size(void)
{
    static size_t size;
    if (!size)
        size = getauxval(AT_PAGESZ);
    return size;
}

int sys_pid(void)
{
    return (int)sys_call(SYS_getpid);
}

int sys_tid(void)
{
    return (int)sys_call(SYS_gettid);
}

bool sys_wait(const _Atomic uint32_t *word, uint32_t value, int64_t deadline)
{
    struct timespec until = {deadline / NS_PER_SECOND, deadline % NS_PER_SECOND};
    long result = sys_call(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, &until, 0,
                           FUTEX_BITSET_MATCH_ANY);
    return (result == 0 || result == -EAGAIN || result == -EINTR) && deadline < FALLBACK_TIME;
}

void sys_wake(const _Atomic uint32_t *word)
{
    sys_call(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

void sys_sleep_briefly(void)
{
    static const _Atomic uint32_t never;
    sys_wait(&never, 0, sys_now() + BRIEF_SLEEP_NS);
}

uint64_t sys_signal_mask(uint64_t mask)
{
    uint64_t old = 0;
    sys_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

bool sys_peek_through_pipe(void *to, uintptr_t from, size_t size)
{
    int ends[2] = {-1, -1};
    bool copied = sys_call(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK) == 0;
    for (size_t done = 0; copied && done < size; done += SMALLEST_PAGE) {
        long part = (long)LESSER(size - done, SMALLEST_PAGE);
        copied = sys_call(SYS_write, ends[1], from + done, part) == part &&
                 sys_call(SYS_read, ends[0], (char *)to + done, part) == part;
    }
    sys_close(ends[0]);
    sys_close(ends[1]);
    return copied;
}

bool sys_peek(void *to, uintptr_t from, size_t size)
{
    /* Sandboxes class process_vm_readv with debuggers, and some kill for it. The thread's id works
     * even after the main thread has left. */
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long copied = sys_call(SYS_prctl, PR_GET_SECCOMP) > 0
                      ? -EPERM
                      : sys_call(SYS_process_vm_readv, sys_tid(), &local, 1, &remote, 1, 0);
    return copied < 0 && copied != -EFAULT ? sys_peek_through_pipe(to, from, size)
                                           : copied == (long)size;
}

bool sys_is_readable(const void *address, size_t size)
{
    /* The kernel fetches a signal mask before it rejects the operation. */
    enum { NO_OPERATION = -1 };
    uintptr_t start = (uintptr_t)address;
    for (uintptr_t page = start & -(uintptr_t)SMALLEST_PAGE; page < start + size;
         page += SMALLEST_PAGE)
        if (!page || sys_call(SYS_rt_sigprocmask, NO_OPERATION, page, 0, sizeof page) != -EINVAL)
            return false;
    return start + size >= start;
}

bool sys_is_writable(uintptr_t address)
{
    /* The kernel adds zero to it. */
    uint32_t nobody = 0;
    return sys_call(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
                    FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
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

int sys_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        long written = sys_call(SYS_write, fd, next, size);
        if (written <= 0)
            return written ? (int)written : -EIO;
        next += written;
        size -= (size_t)written;
    }
    return 0;
}

void sys_random(void *bytes, size_t size)
{
    if (sys_call(SYS_getrandom, bytes, size, GRND_NONBLOCK) == (long)size)
        return;
    /* Early in boot, or in a sandbox. Addresses are the only secret that we have left. */
    uint64_t seed[] = {0, (uint64_t)sys_clock(CLOCK_REALTIME), (uint64_t)sys_pid(),
                       (uintptr_t)sys_random, (uintptr_t)__builtin_frame_address(0)};
    for (size_t i = 0; i < size; i++) {
        seed[0] = hash_words(seed, LENGTH_OF(seed));
        ((uint8_t *)bytes)[i] = (uint8_t)seed[0];
    }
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

uint64_t hash_words(const uint64_t *words, size_t count)
{
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++)
        hash = hash_add(hash, words[i]);
    return hash;
}
