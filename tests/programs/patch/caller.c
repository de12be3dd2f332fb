/* Calls the functions of shapes.S in the ways that its input asks for, and checks every result.
 *
 *   call N   calls each N times directly, and N times through a pointer
 *   split N  makes 64 calls N times, one from each offset in a cache line
 *   trace    takes a backtrace after every instruction
 *   park N   waits in a signal handler, N instructions into a few calls, for another line
 *   leave N  the same on a stack of its own, which the handler leaves as a scheduler would
 *   grow N   writes N more megabytes
 *   hide     makes the process undumpable, as a change of user does
 *   spin     keeps more threads than cores calling them, and one blocked, until the next line */
#include <execinfo.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <ucontext.h>

#include "../burn.h"
#include "../require.h"

#define SHAPES(each)                                                                               \
    each(one_byte_pushes) each(jumps_on) each(reads_a_global) each(has_a_cold_part)                \
        each(loops_to_its_entry) each(switches_in_a_loop) each(passes_the_carry)                   \
            each(changes_what_it_saved) each(makes_a_frame) each(calls_at_once)                    \
                each(branches_at_once) each(has_only_short_instructions) each(is_too_small)        \
                    each(borrows_room) each(lends_room)

#define DECLARE(name) long name(long);
#define LIST(name) name,
#define ADD(name) sum = sum * 31 + (unsigned long)name(value);

SHAPES(DECLARE)
void only_returns(void);
void calls_from_every_offset(void);

enum { VALUES = 10, TRAP_FLAG = 0x100, SPINNERS = 8, DEEPEST = 64, STACK_SIZE = 1 << 16 };

static long (*volatile pointers[])(long) = {SHAPES(LIST)};
enum { LENGTH = sizeof pointers / sizeof *pointers };
static unsigned long expected[VALUES];
static void (*at_each_step)(void);
static void *outermost;
static long steps_left;
static atomic_bool stopping;
static jmp_buf scheduler, task;
static bool is_task;

DISTINCT static unsigned long call_directly(long value)
{
    unsigned long sum = 0;
    only_returns();
    SHAPES(ADD)
    return sum;
}

DISTINCT static unsigned long call_by_pointer(long value)
{
    unsigned long sum = 0;
    for (size_t i = 0; i < LENGTH; i++)
        ADD(pointers[i])
    return sum;
}

DISTINCT static void call_all(long round)
{
    long value = round % VALUES;
    REQUIRE(call_directly(value) == expected[value]);
    REQUIRE(call_by_pointer(value) == expected[value]);
}

static void say(const char *line)
{
    REQUIRE(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static bool read_line(char *line, size_t capacity)
{
    ssize_t size = read(STDIN_FILENO, line, capacity - 1);
    line[size > 0 ? size : 0] = '\0';
    return size > 0;
}

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = at_each_step ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    if (at_each_step)
        at_each_step();
}

static void *find_outermost(void)
{
    void *frames[DEEPEST];
    return frames[backtrace(frames, DEEPEST) - 1];
}

static void check_backtrace(void)
{
    REQUIRE(find_outermost() == outermost);
}

static void wait_parked(void)
{
    char line[16];
    say("parked\n");
    REQUIRE(read_line(line, sizeof line));
}

static void park_when_due(void)
{
    if (steps_left--)
        return;
    at_each_step = NULL;
    if (!is_task)
        wait_parked();
    else if (!_setjmp(task))
        _longjmp(scheduler, 1);
}

/* Frames that signals have left behind look like those of tasks that will go on. */
DISTINCT static void wipe_stack(void)
{
    char below[STACK_SIZE];
    explicit_bzero(below, sizeof below);
}

static void trace(void)
{
    for (long round = 0; round < VALUES; round++)
        call_all(round); /* A first call blocks signals, which a trap would not survive. */
    calls_from_every_offset();
    at_each_step = check_backtrace;
    raise(SIGTRAP);
    call_all(1);
    call_all(9);
    calls_from_every_offset();
    at_each_step = NULL;
}

DISTINCT static long call_a_few(void)
{
    if (at_each_step)
        __asm__ volatile("int3" ::: "memory");
    return pointers[0](4) + pointers[1](4) + pointers[LENGTH - 2](4) + lends_room(4);
}

static void park(long steps)
{
    long result = call_a_few();
    steps_left = steps;
    at_each_step = park_when_due;
    long again = call_a_few();
    at_each_step = NULL;
    REQUIRE(again == result);
    if (steps_left >= 0)
        say("passed\n");
}

static void run_task(long steps)
{
    park(steps);
    is_task = false;
    _longjmp(scheduler, 1);
}

static void leave(long steps)
{
    char *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(stack != MAP_FAILED);
    is_task = true;
    if (!_setjmp(scheduler))
        __asm__ volatile("mov %0, %%rsp; call *%1"
                         :
                         : "r"(stack + STACK_SIZE), "r"(run_task), "D"(steps)
                         : "memory");
    if (is_task) {
        wait_parked();
        _longjmp(task, 1);
    }
    munmap(stack, STACK_SIZE);
}

static void grow(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    memset(memory, 1, size);
}

static void hide(void)
{
    enum { NOBODY = 65534 };
    REQUIRE(geteuid() ? prctl(PR_SET_DUMPABLE, 0) == 0 : setuid(NOBODY) == 0);
}

static void *keep_calling(void *unused)
{
    setpriority(PRIO_PROCESS, 0, 19); /* this thread's alone, so that the switching is quick */
    for (long round = 0; !stopping; round++)
        call_all(round);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    wipe_stack();
    return unused;
}

static void *stay_blocked(void *descriptor)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    REQUIRE(poll(&(struct pollfd){*(int *)descriptor, POLLIN, 0}, 1, -1) == 1);
    return NULL;
}

/* The interrupted code stays where it was for a while, and is meanwhile called again. */
static void on_alarm(int number)
{
    call_all(number);
    usleep(300);
}

static void spin(void)
{
    pthread_t threads[SPINNERS + 1];
    int ends[2];
    char line[16];
    REQUIRE(pipe(ends) == 0);
    for (int i = 0; i <= SPINNERS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, i ? keep_calling : stay_blocked, ends) == 0);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    say("spinning\n");
    REQUIRE(read_line(line, sizeof line));
    stopping = true;
    close(ends[1]);
    for (int i = 0; i <= SPINNERS; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    outermost = find_outermost();
    for (long value = 0; value < VALUES; value++)
        expected[value] = call_directly(value);
    say("ready\n");
    for (char line[64]; read_line(line, sizeof line); say("ok\n")) {
        long number = strtol(line + strcspn(line, " "), NULL, 10);
        if (!strncmp(line, "call", 4))
            for (long round = 0; round < number; round++)
                call_all(round);
        else if (!strncmp(line, "split", 5))
            while (number--)
                calls_from_every_offset();
        else if (!strncmp(line, "trace", 5))
            trace();
        else if (!strncmp(line, "park", 4))
            park(number);
        else if (!strncmp(line, "leave", 5))
            leave(number);
        else if (!strncmp(line, "grow", 4))
            grow((size_t)number << 20);
        else if (!strncmp(line, "hide", 4))
            hide();
        else
            spin();
        wipe_stack();
    }
    return 0;
}
