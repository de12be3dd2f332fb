/* Interrupts a program wherever it can, walks its stack each time, and judges the result. */
#include "watch.h"

#include <execinfo.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>

#include "agent/unwind/unwind.h"

enum { CAPACITY = 128, ENOUGH_TIMER_HITS = 400, TIMER_US = 300, TRAP_FLAG = 0x100 };

_Thread_local uintptr_t watch_anchor;

static struct expectation expected;
static _Atomic long walks, whole_walks, compared_walks, faults;
static uintptr_t first_fault[CAPACITY + 1];
static bool uses_timer;

static bool holds_anchor(const struct unwind_result *ours)
{
    for (size_t i = 0; i < ours->depth; i++)
        if (ours->addresses[i] + 1 == watch_anchor)
            return true;
    return false;
}

static bool agrees_with_backtrace(const struct unwind_result *ours, const void *handler_return)
{
    void *theirs[CAPACITY];
    size_t count = (size_t)backtrace(theirs, CAPACITY), leaf = 0, anchor = 0;
    while (leaf < count && theirs[leaf++] != handler_return)
        ;
    while (anchor < count && (uintptr_t)theirs[anchor] != watch_anchor)
        anchor++;
    if (leaf == count || anchor == count)
        return true;
    compared_walks++;
    for (size_t i = leaf; i <= anchor; i++)
        if (i - leaf >= ours->depth || (uintptr_t)theirs[i] - ours->addresses[i - leaf] > 1)
            return false;
    return true;
}

static void judge(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    if (!watch_anchor)
        return;
    uintptr_t addresses[CAPACITY];
    struct unwind_result ours = {.addresses = addresses, .capacity = CAPACITY};
    unwind_interrupted(context, &ours);
    walks++;
    whole_walks += ours.whole;
    bool sound = ours.whole ? holds_anchor(&ours) : expected.may_be_cut;
    if (sound &&
        (!expected.like_backtrace || agrees_with_backtrace(&ours, __builtin_return_address(0))))
        return;
    if (faults++ == 0)
        for (size_t i = 0; i < ours.depth; i++)
            first_fault[i] = addresses[i];
}

void watch_init(struct expectation expectation)
{
    void *frame;
    struct sigaction action = {.sa_sigaction = judge, .sa_flags = SA_SIGINFO | SA_RESTART};
    expected = expectation;
    backtrace(&frame, 1); /* loads libgcc now, and not in the handler */
    unwind_init();
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
}

void watch_by_timer(void)
{
    if (!uses_timer)
        setitimer(ITIMER_REAL, &(struct itimerval){{0, TIMER_US}, {0, TIMER_US}}, NULL);
    uses_timer = true;
}

#ifdef __x86_64__
/* Changes the flags, with call frame information for the word that it pushes. */
void change_flags(uint64_t keep, uint64_t set);
__asm__(".text\n"
        "change_flags: .cfi_startproc\n"
        "pushf; .cfi_adjust_cfa_offset 8\n"
        "and %rdi, (%rsp); or %rsi, (%rsp)\n"
        "popf; .cfi_adjust_cfa_offset -8\n"
        "ret; .cfi_endproc");
#endif

void watch_closely(void)
{
#ifdef __x86_64__
    change_flags(UINT64_MAX, TRAP_FLAG);
#else
    watch_by_timer();
#endif
}

void watch_stop(void)
{
#ifdef __x86_64__
    change_flags(~(uint64_t)TRAP_FLAG, 0);
#endif
    watch_anchor = 0;
}

bool watch_is_satisfied(void)
{
    return !uses_timer || walks >= ENOUGH_TIMER_HITS;
}

int watch_report(void)
{
    printf("{\"walks\": %ld, \"whole\": %ld, \"compared\": %ld, \"faults\": %ld}\n", walks,
           whole_walks, compared_walks, faults);
    int depth = 0;
    while (first_fault[depth])
        depth++;
    backtrace_symbols_fd((void **)first_fault, depth, 2);
    return faults != 0;
}
