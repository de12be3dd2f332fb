/* Allocates in awkward places, and checks that nothing changes. The argument names a scene. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "require.h"

#define NAMED __attribute__((noipa))

enum { SIZE = 2000, COUNT = 5000, THREADS = 6 };

static void *volatile last;
static atomic_bool is_over;

static inline __attribute__((always_inline)) void hold(int count)
{
    for (int i = 0; i < count; i++) {
        errno = EDOM;
        REQUIRE((last = malloc(SIZE)) && errno == EDOM);
    }
}

static void in_constructor(void);
static void in_destructor(void *unused);

static void *set_key(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

__attribute__((constructor)) NAMED static void in_constructor(void)
{
    hold(COUNT);
}

NAMED static void in_destructor(void *unused)
{
    (void)unused;
    hold(COUNT);
}

NAMED static void in_handler(int number)
{
    (void)number;
    hold(COUNT);
}

/* The stack has a guard page below it, and little more room than the kernel's frame needs. */
static void odd_places(void)
{
    enum { PAGE = 4096 };
    size_t size = 2 * (size_t)MINSIGSTKSZ;
    char *stack = mmap(NULL, PAGE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(!mprotect(stack + PAGE, size, PROT_READ | PROT_WRITE));
    REQUIRE(!sigaltstack(&(stack_t){.ss_sp = stack + PAGE, .ss_size = size}, NULL));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);

    pthread_key_t key;
    pthread_t thread;
    REQUIRE(!pthread_key_create(&key, in_destructor));
    REQUIRE(!pthread_create(&thread, NULL, set_key, &key) && !pthread_join(thread, NULL));
}

/* Blocks pass between threads, and each must still hold what was written to it. */
NAMED static void *exchange(void *seed)
{
    static size_t *_Atomic shelf[64];
    for (unsigned random = (unsigned)(size_t)seed; !is_over;) {
        size_t size = 16 + (size_t)rand_r(&random) % 20000;
        size_t *block = atomic_exchange(&shelf[size % 64], NULL);
        REQUIRE(!block || ((char *)block)[*block - 1] == (char)*block);
        if (size % 3) {
            free(block);
            block = NULL;
        }
        REQUIRE((block = realloc(block, size)));
        *block = size;
        ((char *)block)[size - 1] = (char)size;
        free(atomic_exchange(&shelf[size % 64], block));
    }
    for (size_t i = 0; i < 64; i++)
        free(atomic_exchange(&shelf[i], NULL));
    return NULL;
}

static void fork_often(void)
{
    for (int i = 0, status; i < 20; i++) {
        pid_t child = fork();
        if (!child) {
            hold(100);
            _exit(0);
        }
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
}

static void wait_for_input(void)
{
    puts("ready");
    REQUIRE(!fflush(stdout) && getchar() == EOF);
}

static void beside_threads(void (*work)(void))
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(!pthread_create(&threads[i], NULL, exchange, (void *)i));
    work();
    is_over = true;
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(!pthread_join(threads[i], NULL));
}

NAMED static void exhaust(void)
{
    REQUIRE(!setrlimit(RLIMIT_AS, &(struct rlimit){300 << 20, 300 << 20}));
    void **blocks = NULL;
    for (void **block; (block = malloc(1 << 20)); blocks = block)
        *block = blocks;
    REQUIRE(errno == ENOMEM && blocks);
    for (void **next; blocks; blocks = next) {
        next = *blocks;
        free(blocks);
    }
}

NAMED static void hoard(void)
{
    for (int i = 0; i < 200000; i++)
        REQUIRE((last = malloc(SIZE)));
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    if (!strcmp(argv[1], "odd_places"))
        odd_places();
    else if (!strcmp(argv[1], "fork"))
        beside_threads(fork_often);
    else if (!strcmp(argv[1], "threads"))
        beside_threads(wait_for_input);
    else if (!strcmp(argv[1], "exhaust"))
        exhaust();
    else
        hoard();
}
