/* Programs that lock all their memory under a limit, which their threads' records would break. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "scene.h"

enum { THREADS = 24, LIMIT_KB = 8192, STACK_KB = 128, NOBODY = 65534 };

static pthread_barrier_t all_started;

static long kilobytes_of(const char *field)
{
    char status[4096] = {0};
    FILE *file = fopen("/proc/self/status", "r");
    REQUIRE(file && fread(status, 1, sizeof(status) - 1, file) > 0 && fclose(file) == 0);
    return strtol(strstr(status, field) + strlen(field), NULL, 10);
}

static void accept_limit(void)
{
    REQUIRE(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LIMIT_KB << 10, LIMIT_KB << 10}) == 0);
    REQUIRE(geteuid() != 0 || setuid(NOBODY) == 0);
}

static void *wait_for_ever(void *unused)
{
    pthread_barrier_wait(&all_started);
    pause();
    return unused;
}

static void start_threads(void)
{
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    REQUIRE(pthread_attr_setstacksize(&small, STACK_KB << 10) == 0);
    pthread_barrier_init(&all_started, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&thread, &small, wait_for_ever, NULL) == 0);
    pthread_barrier_wait(&all_started);
}

/* The program's own memory is locked, and there is room for more, which is locked too. */
static void check_allowance(void)
{
    long before = kilobytes_of("VmLck:");
    REQUIRE(before > THREADS * STACK_KB + 1024);
    void *block = malloc(1 << 20);
    REQUIRE(block && kilobytes_of("VmLck:") >= before + 1024);
    free(block);
}

static void locks_first(void)
{
    accept_limit();
    REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    start_threads();
    check_allowance();
    work();
}

static void locks_last(void)
{
    accept_limit();
    start_threads();
    REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    check_allowance();
    work();

    /* What fails without a profiler still fails. */
    REQUIRE(munlockall() == 0);
    REQUIRE(mmap(NULL, LIMIT_KB << 10, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
            MAP_FAILED);
    REQUIRE(mlockall(MCL_CURRENT) < 0 && errno == ENOMEM && kilobytes_of("VmLck:") == 0);
}

/* As ctypes does, past any wrapper. */
static void locks_unseen(void)
{
    int (*lock)(int);
    *(void **)&lock = dlsym(dlopen("libc.so.6", RTLD_NOW), "mlockall");
    accept_limit();
    REQUIRE(lock(MCL_CURRENT | MCL_FUTURE) == 0);
    work();
    usleep(600000);
    start_threads();
    check_allowance();
}

SCENES(SCENE(locks_first), SCENE(locks_last), SCENE(locks_unseen))
