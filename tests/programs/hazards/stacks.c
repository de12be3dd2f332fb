/* Programs with little stack, or with stacks that they switch themselves. */
#include <alloca.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "../unwind/generated.h"
#include "scene.h"

#ifdef __aarch64__
enum { OLD_LEAST_SIGNAL_STACK = 5120 };
#else
enum { OLD_LEAST_SIGNAL_STACK = 2048 };
#endif

#ifdef HUGE_TLS
_Thread_local char huge[6 << 20];
#endif

/* Running past its low end faults. */
static char *map_stack(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, page + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages + page, size, PROT_READ | PROT_WRITE) == 0);
    return pages + page;
}

/* What the kernel itself needs to deliver a signal, and a little for the handler. */
static size_t least_signal_stack(void)
{
    size_t size = getauxval(AT_MINSIGSTKSZ);
    return (size ? size : 4096) + 512;
}

static void use_signal_stack(size_t size)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = map_stack(size), .ss_size = size}, NULL) == 0);
}

static void small_signal_stack(void)
{
    stack_t before;
    REQUIRE(sigaltstack(NULL, &before) == 0 && before.ss_flags == SS_DISABLE);
    use_signal_stack(least_signal_stack());
    work();
}

/* The old MINSIGSTKSZ, which the kernel accepts though a signal's frame may not fit in it. */
static void unusable_signal_stack(void)
{
    use_signal_stack(OLD_LEAST_SIGNAL_STACK);
    work();
}

static void work_in_handler(int number)
{
    work();
    KEEP(number);
}

static void works_on_signal_stack(void)
{
    use_signal_stack(2 * least_signal_stack());
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    REQUIRE(raise(SIGUSR1) == 0);
}

static void works_on_large_signal_stack(void)
{
    use_signal_stack(256 << 10);
    struct sigaction action = {.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK | SA_NODEFER};
    sigaction(SIGUSR1, &action, NULL);
    REQUIRE(raise(SIGUSR1) == 0);
}

static sigjmp_buf escape;
static char *guarded;

static void fill_signal_stack(int number)
{
    enum { SPARE = 768 };
    stack_t stack;
    sigaltstack(NULL, &stack);
    KEEP(alloca((size_t)((char *)&stack - (char *)stack.ss_sp) - SPARE));
    for (int i = 0; i < 100000; i++)
        KEEP(number);
    mprotect(guarded, 1, PROT_READ | PROT_WRITE);
}

static void fault_often(void)
{
    FOR_CPU_SECONDS (0.05) {
        REQUIRE(mprotect(guarded, 1, PROT_NONE) == 0);
        *(volatile char *)guarded = 1;
    }
}

static void fills_signal_stack(void)
{
    struct sigaction action = {.sa_handler = fill_signal_stack, .sa_flags = SA_ONSTACK}, old;
    guarded = map_stack(1);
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
    for (size_t size = 1 << 20; size >= 16 << 10; size /= 8) {
        use_signal_stack(size);
        fault_often();
    }
    action.sa_flags |= SA_NODEFER;
    REQUIRE(sigaction(SIGSEGV, &action, &old) == 0);
    REQUIRE(memcmp(&old.sa_mask, &action.sa_mask, NSIG / CHAR_BIT) == 0);
    fault_often();
    work();
}

static void jump_keeping_mask(int number)
{
    _longjmp(escape, number);
}

static void jumps_off_signal_stack(void)
{
    struct sigaction action = {.sa_handler = jump_keeping_mask,
                               .sa_flags = SA_ONSTACK | SA_NODEFER};
    use_signal_stack(64 << 10);
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0);
    if (!_setjmp(escape))
        KEEP(raise(SIGUSR1));
    work();
}

static void *work_at_stack_end(void *unused)
{
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &low, &size);
    KEEP(alloca((size_t)((char *)&size - (char *)low) - least_signal_stack()));
    work();
    return unused;
}

static void small_thread_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    thread_cpu_seconds(); /* binds the symbol here, where there is room */
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    REQUIRE(pthread_create(&thread, &attributes, work_at_stack_end, NULL) == 0);
    pthread_join(thread, NULL);
}

static void only_works(void)
{
    work();
}

static ucontext_t scheduler, coroutine;

static void coroutine_main(void)
{
    for (int i = 0; i < 2000; i++)
        swapcontext(&coroutine, &scheduler);
    work();
}

static void switches_stacks(void)
{
    enum { SIZE = 32 << 10 };
    char *stack = map_stack(SIZE);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, coroutine_main, 0);
    for (int i = 0; i <= 2000; i++)
        swapcontext(&scheduler, &coroutine);
    munmap(stack, SIZE);
}

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

/* Its handler never returns, not even if it has interrupted the profiler's. */
static void jumps_out_of_handlers(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_out}, NULL);
    sigsetjmp(escape, 1);
    if (thread_cpu_seconds() < 0.2) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 30}}, NULL);
        for (;;)
            KEEP(0);
    }
    work();
}

static void runs_generated_code(void)
{
    generate_with_frame()(work);
    KEEP(0);
}

static void runs_misleading_code(void)
{
    generate_with_wild_frame()(work);
}

DISTINCT static void descend(long levels)
{
    if (levels)
        descend(levels - 1);
    else
        work();
    KEEP(levels);
}

static void recurses(void)
{
    descend(strtol(arguments[2], NULL, 10));
}

SCENES(SCENE(small_signal_stack), SCENE(unusable_signal_stack), SCENE(works_on_signal_stack),
       SCENE(small_thread_stack), SCENE(only_works), SCENE(switches_stacks),
       SCENE(jumps_out_of_handlers), SCENE(runs_generated_code), SCENE(runs_misleading_code),
       SCENE(recurses), SCENE(fills_signal_stack), SCENE(jumps_off_signal_stack),
       SCENE(works_on_large_signal_stack))
