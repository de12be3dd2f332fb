/* Programs that never rest, for attaching to. Each prints "ready", spins in the scene that its
 * first argument names while checking its own state, and exits 0 at SIGTERM. */
#include <dlfcn.h>
#include <fenv.h>
#include <link.h>
#include <signal.h>
#include <sys/time.h>

#include "../hazards/scene.h"

static volatile sig_atomic_t stopping;
pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER; /* locking_plugin.c takes it too */

static void stop(int number)
{
    stopping = number;
}

static void say_ready(void)
{
    signal(SIGTERM, stop);
    REQUIRE(puts("ready") >= 0 && fflush(stdout) == 0);
}

static void *repeat(void *job)
{
    while (!stopping)
        ((void (*)(void))job)();
    return NULL;
}

/* The first job runs on the main thread. */
static void spin(void (*const jobs[])(void), size_t count)
{
    pthread_t threads[8];
    for (size_t i = 1; i < count; i++)
        threads[i] = start_thread(repeat, jobs[i]);
    say_ready();
    repeat(jobs[0]);
    for (size_t i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
}

#define SPINS(name, ...)                                                                           \
    static void name(void)                                                                         \
    {                                                                                              \
        static void (*const jobs[])(void) = {__VA_ARGS__};                                         \
        spin(jobs, LENGTH_OF(jobs));                                                               \
    }

static void allocate(void)
{
    static __thread unsigned char *blocks[64];
    static __thread unsigned state = 1;
    state = state * 1103515245U + 12345U;
    unsigned char **block = &blocks[state >> 8 & 63];
    REQUIRE(!*block || **block == (unsigned char)(block - blocks));
    free(*block);
    REQUIRE((*block = malloc(1 + (state >> 16) % 5000)));
    **block = (unsigned char)(block - blocks);
}

static void compute_briefly(void)
{
    for (int i = 0; i < 2000; i++)
        KEEP(i);
}

static void load(void)
{
    void *library = dlopen(arguments[2], RTLD_NOW);
    REQUIRE(library && dlclose(library) == 0);
    compute_briefly();
}

static void keep_errors(void)
{
    REQUIRE(!dlopen("/nonexistent/library.so", RTLD_NOW));
    errno = EDOM;
    for (int i = 0; i < 20; i++)
        compute_briefly();
    REQUIRE(errno == EDOM);
    const char *text = dlerror();
    REQUIRE(text && strstr(text, "/nonexistent/library.so") && !dlerror());
}

static void fork_once(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    int status = -1;
    REQUIRE(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0);
}

static void print(void)
{
    static __thread FILE *sink;
    REQUIRE((sink || (sink = fopen("/dev/null", "w"))) && fprintf(sink, "%f", 1.5) == 8);
}

static void flush_all(void)
{
    REQUIRE(fflush(NULL) == 0);
}

/* The sums stay in vector registers, and the rounding mode is not the default. */
static void compute(void)
{
    typedef double wide __attribute__((vector_size(32)));
    enum { ROUNDS = 1 << 20 };
    fesetround(FE_UPWARD);
    wide sum = {0}, step = {1, 2, 3, 4};
    for (int i = 0; i < ROUNDS; i++)
        sum += step;
    REQUIRE(sum[0] == ROUNDS && sum[3] == 4.0 * ROUNDS && fegetround() == FE_UPWARD);
}

static void fill(void)
{
    static char memory[32 << 20];
    memset(memory, stopping, sizeof memory);
    KEEP(memory);
}

static void read_clock(void)
{
    KEEP(clock_seconds(CLOCK_MONOTONIC) > 0);
    compute_briefly();
}

static void compute_under_lock(void)
{
    pthread_mutex_lock(&host_lock);
    for (int i = 0; i < 50; i++)
        compute_briefly();
    pthread_mutex_unlock(&host_lock);
    usleep(100);
}

/* Set anew each time, so that even a slow machine gets back to what the handler interrupted. */
static bool set_alarm(void)
{
    return setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 400}}, NULL) == 0;
}

static void compute_in_handler(int number)
{
    (void)number;
    for (int i = 0; i < 100; i++)
        compute_briefly();
    set_alarm(); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it is a bare system call */
}

/* The handler's own code is harmless, but what it has interrupted is not. */
static void allocate_under_signals(void)
{
    static bool is_armed;
    if (!is_armed) {
        signal(SIGALRM, compute_in_handler);
        is_armed = set_alarm();
    }
    allocate();
}

static int never_return(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    say_ready();
    while (!stopping)
        usleep(1000);
    return 1;
}

static void in_the_loader_for_good(void)
{
    dl_iterate_phdr(never_return, NULL);
}

SPINS(in_malloc, allocate)
SPINS(in_malloc_on_threads, allocate, allocate)
SPINS(in_handlers, allocate_under_signals)
SPINS(in_dlopen, load)
SPINS(in_dlerror, keep_errors)
SPINS(in_fork, fork_once)
SPINS(in_stdio, print)
SPINS(in_no_call, compute)
SPINS(in_memset, fill)
SPINS(in_vdso, read_clock)
SPINS(under_a_constructors_lock, compute_under_lock, load)
SPINS(in_everything, print, flush_all, fork_once, load, allocate)

SCENES(SCENE(in_malloc), SCENE(in_malloc_on_threads), SCENE(in_handlers), SCENE(in_dlopen),
       SCENE(in_dlerror), SCENE(in_fork), SCENE(in_stdio), SCENE(in_no_call), SCENE(in_memset),
       SCENE(in_vdso), SCENE(under_a_constructors_lock), SCENE(in_everything),
       SCENE(in_the_loader_for_good))
