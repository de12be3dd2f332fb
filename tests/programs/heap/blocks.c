/* A service whose heap is known. It reads a command and a number of megabytes from each line, and
 * answers "ok". A command that allocates does so in the function of its name, and keeps the blocks
 * until "drop". */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "require.h"

#define NAMED __attribute__((noipa))

enum { MB = 1000000, SIZE = 2000, PER_MB = MB / SIZE, LARGE_SIZE = 20 * MB, TINY_SIZE = 10 };

static void **kept;
static void (*volatile release)(void *) = free;

static inline __attribute__((always_inline)) void keep(void *block)
{
    REQUIRE(block);
    *(void ***)block = kept;
    kept = block;
}

#define KEEPER(name, size, allocation)                                                             \
    NAMED static void name(long mb)                                                                \
    {                                                                                              \
        for (long i = 0; i < mb * MB / (size); i++)                                                \
            keep(allocation);                                                                      \
    }

static inline __attribute__((always_inline)) void *aligned_by_posix(void)
{
    void *block = NULL;
    REQUIRE(posix_memalign(&block, 64, SIZE) == 0);
    return block;
}

static void *volatile nothing;

KEEPER(by_malloc, SIZE, malloc(SIZE))
KEEPER(by_calloc, SIZE, calloc(SIZE / 8, 8))
KEEPER(by_realloc, SIZE, realloc(nothing, SIZE))
KEEPER(by_reallocarray, SIZE, reallocarray(nothing, SIZE / 8, 8))
KEEPER(by_aligned_alloc, SIZE, aligned_alloc(16, SIZE))
KEEPER(by_memalign, SIZE, memalign(256, SIZE))
KEEPER(by_posix_memalign, SIZE, aligned_by_posix())
KEEPER(by_growing, SIZE, realloc(malloc(SIZE / 2), SIZE))
KEEPER(tiny, TINY_SIZE, malloc(TINY_SIZE))
KEEPER(large, LARGE_SIZE, malloc(LARGE_SIZE))

NAMED static void by_strdup(long mb)
{
    static char text[SIZE];
    memset(text, 'x', SIZE - 1);
    for (long i = 0; i < mb * PER_MB; i++)
        keep(strdup(text));
}

NAMED static void churn(long mb)
{
    for (long i = 0; i < mb * PER_MB; i++)
        release(malloc(SIZE));
}

/* libc allocates each stream's buffer, and frees it. */
NAMED static void churn_in_libc(long mb)
{
    for (long i = 0; i < mb * 100; i++) {
        char *text;
        size_t size;
        fclose(open_memstream(&text, &size));
        release(text);
    }
}

/* Each block stays as it was. */
NAMED static void fail_to_grow(long mb)
{
    static volatile size_t too_much = (size_t)1 << 60;
    (void)mb;
    for (void **block = kept; block; block = *block) {
        errno = 0;
        REQUIRE(!realloc(block, too_much) && errno == ENOMEM);
    }
}

static void *free_all(void *unused)
{
    for (void **next; kept; kept = next) {
        next = *kept;
        release(kept);
    }
    return unused;
}

static void *work(void *mb)
{
    pthread_setname_np(pthread_self(), "worker");
    by_calloc((long)mb);
    return NULL;
}

static void on_thread(void *(*routine)(void *), long mb)
{
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, routine, (void *)mb) && !pthread_join(thread, NULL));
}

static void drop(long mb)
{
    on_thread(free_all, mb);
}

static void in_worker(long mb)
{
    on_thread(work, mb);
}

static void map(long mb)
{
    REQUIRE(mmap(NULL, (size_t)mb * MB, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

/* The child takes over until "exit". */
static void fork_child(long mb)
{
    (void)mb;
    int status;
    pid_t child = fork();
    REQUIRE(!child || (waitpid(child, &status, 0) == child && status == 0));
}

static void leave(long mb)
{
    exit((int)mb);
}

#define COMMAND(name)                                                                              \
    {                                                                                              \
#name, name                                                                                \
    }

static const struct {
    const char *name;
    void (*run)(long mb);
} commands[] = {
    COMMAND(by_malloc),
    COMMAND(by_calloc),
    COMMAND(by_realloc),
    COMMAND(by_reallocarray),
    COMMAND(by_aligned_alloc),
    COMMAND(by_memalign),
    COMMAND(by_posix_memalign),
    COMMAND(by_growing),
    COMMAND(by_strdup),
    COMMAND(tiny),
    COMMAND(large),
    COMMAND(churn),
    COMMAND(churn_in_libc),
    COMMAND(fail_to_grow),
    COMMAND(drop),
    COMMAND(in_worker),
    COMMAND(map),
    {"fork", fork_child},
    {"exit", leave},
};

int main(void)
{
    setlinebuf(stdout);
    puts("ready");
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        char *number = line + strcspn(line, " \n");
        *number++ = '\0';
        size_t i = 0;
        while (strcmp(commands[i].name, line) != 0)
            REQUIRE(++i < sizeof commands / sizeof *commands);
        commands[i].run(strtol(number, NULL, 10));
        puts("ok");
    }
}
