/* Runs one kind of code, named by the first argument, under watch.c. It is linked with the
 * unwinder's sources. The second argument is a library for the scenes that load one. */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../burn.h"
#include "agent/unwind/unwind.h"
#include "bare.h"
#include "generated.h"
#include "watch.h"

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define ANCHOR_HERE() (watch_anchor = (uintptr_t)__builtin_return_address(0))

enum { STACK_SIZE = 256 << 10 };

/* On aarch64, libgcc crashes when one signal interrupts the return from another. */
#ifdef __aarch64__
enum { BACKTRACE_SURVIVES_SIGNALS = false };
#else
enum { BACKTRACE_SURVIVES_SIGNALS = true };
#endif

static const char *library_path;

DISTINCT static void spin(void)
{
    for (int i = 0; i < 200; i++)
        KEEP(i);
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* Callbacks, lazy binding through the PLT, and the vDSO. */
static void in_libc(void)
{
    int numbers[] = {5, 3, 9, 1, 7, 2};
    char text[64];
    struct timespec now;
    qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
    clock_gettime(CLOCK_MONOTONIC, &now);
    KEEP(snprintf(text, sizeof(text), "%d %f", numbers[0], (double)now.tv_nsec));
}

DISTINCT static void realigned(size_t size, long b, long c, long d, long e, long f, long on_stack)
{
    _Alignas(256) char aligned[256];
    KEEP(aligned);
    KEEP(alloca(size));
    spin();
    KEEP(b + c + d + e + f + on_stack);
}

DISTINCT static void large_frame(void)
{
    char large[300000];
    KEEP(large);
    realigned(100, 2, 3, 4, 5, 6, 7);
    KEEP(large);
}

static void handle(int number)
{
    watch_closely();
    if (number == SIGUSR1)
        KEEP(raise(SIGUSR2));
    for (int i = 0; i < 5; i++)
        spin();
}

static void in_signal_handlers(void)
{
    static char alternate[STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof(alternate)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    KEEP(raise(SIGUSR1));
}

DISTINCT static void anchored_work(void)
{
    ANCHOR_HERE();
    in_libc();
    watch_anchor = 0;
}

static void coroutine_main(void)
{
    anchored_work();
    KEEP(0);
}

static void in_coroutine(void)
{
    static char stack[STACK_SIZE];
    static ucontext_t caller, coroutine;
    watch_anchor = 0;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, coroutine_main, 0);
    swapcontext(&caller, &coroutine);
}

DISTINCT static void call_generated(generated_function *function)
{
    ANCHOR_HERE();
    function(spin);
    watch_anchor = 0;
}

static void in_generated_code(void)
{
    static generated_function *function;
    function = function ? function : generate_with_frame();
    call_generated(function);
}

static void in_misleading_code(void)
{
    static generated_function *function;
    function = function ? function : generate_with_wild_frame();
    call_generated(function);
}

/* Its frame is found through the frame pointer, which the assembly uses for data. */
DISTINCT static void call_assembly(bare_function *function)
{
    KEEP(alloca((uintptr_t)function % 64));
    ANCHOR_HERE();
    function(20, spin);
    watch_anchor = 0;
}

static void in_assembly(void)
{
    bare_function *functions[] = {bare_saving, bare_realigning, bare_dispatching, bare_calling};
    for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
        call_assembly(functions[i]);
}

/* The loader's own code, and the library's _init and _fini. */
static void loading(void)
{
    void *library = dlopen(library_path, RTLD_LAZY);
    if (!library)
        abort();
    dlclose(library);
}

static void *work_until_satisfied(void *unused)
{
    while (!watch_is_satisfied())
        coroutine_main();
    return unused;
}

/* Threads share the cache while it is emptied again and again. */
static void on_threads(void)
{
    pthread_t threads[3];
    sigset_t timer;
    watch_anchor = 0;
    for (size_t i = 0; i < sizeof(threads) / sizeof(*threads); i++)
        pthread_create(&threads[i], NULL, work_until_satisfied, NULL);
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &timer, NULL);
    while (!watch_is_satisfied()) {
        unwind_forget_code();
        usleep(500);
    }
    for (size_t i = 0; i < sizeof(threads) / sizeof(*threads); i++)
        pthread_join(threads[i], NULL);
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* glibc ends the call frame information of clone before its system call. */
static void cloning(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
}

static const struct scene {
    const char *name;
    void (*play)(void);
    void (*watch)(void);
    struct expectation expectation;
} scenes[] = {
    {"libc", in_libc, watch_closely, {.like_backtrace = true}},
    {"frames", large_frame, watch_closely, {.like_backtrace = true}},
    {"signals", in_signal_handlers, watch_closely, {.like_backtrace = BACKTRACE_SURVIVES_SIGNALS}},
    {"coroutine", in_coroutine, watch_closely, {.like_backtrace = true}},
    {"generated", in_generated_code, watch_closely, {.like_backtrace = false}},
    {"misleading", in_misleading_code, watch_closely, {.may_be_cut = true}},
    {"assembly", in_assembly, watch_closely, {.like_backtrace = false}},
    {"loading", loading, watch_closely, {.like_backtrace = false}},
    {"threads", on_threads, watch_by_timer, {.like_backtrace = true}},
    {"cloning", cloning, watch_by_timer, {.like_backtrace = false}},
};

DISTINCT static void play(const struct scene *scene)
{
    ANCHOR_HERE();
    scene->watch();
    scene->play();
    watch_stop();
}

int main(int argc, char **argv)
{
    library_path = argv[argc - 1];
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        watch_init(scenes[i].expectation);
        do
            play(&scenes[i]);
        while (!watch_is_satisfied());
        return watch_report();
    }
    return 2;
}
