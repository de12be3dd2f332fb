/* Raw system calls and byte operations. Safe everywhere: hook, signal handler, host thread, sender.
 *
 * The agent calls almost nothing in libc. The sender has no thread-local storage for errno, the
 * host or a sanitizer may interpose any function, and libc's string functions clobber vector
 * registers. Calls return -errno on failure. */
#ifndef AGENT_BASE_SYS_H
#define AGENT_BASE_SYS_H

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch.h"
#include "common/kernel.h"
#include "common/unwind/bytes.h"

#define SYS_SIX(number, a, b, c, d, e, f, ...)                                                     \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* sys_call(SYS_name, up to six arguments) */
#define sys_call(...) SYS_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#define LENGTH_OF(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

/* Visible to the host; everything else is hidden. */
#define EXPORT __attribute__((visibility("default")))

/* Other models may allocate on first use. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Where such a variable lies from the thread pointer, which is the same in every thread. */
static inline int32_t thread_local_offset(const volatile void *variable)
{
    return (int32_t)((uintptr_t)variable - arch_thread_pointer());
}

/* A forked child copies each page that it writes. This puts a large variable that every child
 * writes on the same pages as the small ones. */
#define WRITTEN_AT_FORK __attribute__((section(".data")))

enum { NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

/* Zeroed private memory, or NULL. It takes none of the host's allowance of locked memory. */
void *sys_map(size_t size);

/* The same, at that address if it is free, and else anywhere. */
void *sys_map_at(uintptr_t hint, size_t size);

/* The same, but absent from a forked child. */
void *sys_map_uninherited(size_t size);

/* Resizes memory from either of those, and may move it. NULL leaves it as it was. */
void *sys_remap(void *memory, size_t size, size_t new_size);
void sys_unmap(void *memory, size_t size);

/* Nanoseconds, or a negative number for a clock that cannot be read. */
int64_t sys_clock(int clock);

/* CLOCK_MONOTONIC. If a sandbox forbids that, it counts from FALLBACK_TIME in a large step for each
 * call, so that every wait still ends. */
#define FALLBACK_TIME (INT64_MAX / 2)
int64_t sys_now(void);

/* A host thread must be the first to ask. */
size_t sys_page_size(void);

int sys_pid(void);
int sys_tid(void);

/* Sleeps while `*word` is `value`, until a time by sys_now. False once that has passed. */
bool sys_wait(const _Atomic uint32_t *word, uint32_t value, int64_t deadline);
void sys_wake(const _Atomic uint32_t *word);

/* Sleeps very briefly, for a wait that has no futex. */
void sys_sleep_briefly(void);

struct kernel_sigaction {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Sets this thread's signal mask, glibc's internal signals included, and returns the old one. */
uint64_t sys_signal_mask(uint64_t mask);

/* Whether memory can be read at this moment. For a pointer that the host passed in. */
bool sys_is_readable(const void *address, size_t size);

/* Whether the aligned word there can be written. It is not changed. */
bool sys_is_writable(uintptr_t address);

/* Sender only, as it may open a pipe. Copies memory that can be unmapped meanwhile, or is false. */
bool sys_peek(void *to, uintptr_t from, size_t size);

/* The same, more slowly, but a page that is shared with a parent stays so. */
bool sys_peek_through_pipe(void *to, uintptr_t from, size_t size);

/* Read-only, close-on-exec and non-blocking. */
int sys_open(int directory, const char *path);
void sys_close(int fd);

/* Reads a small file and ends it with a NUL. Returns its length. */
long sys_read_file(int directory, const char *path, char *text, size_t capacity);

/* Returns 0 or -errno. */
int sys_write_all(int fd, const void *bytes, size_t size);

void sys_random(void *bytes, size_t size);

bool bytes_equal(const void *a, const void *b, size_t size);
uint64_t hash_words(const uint64_t *words, size_t count);

static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

#endif
