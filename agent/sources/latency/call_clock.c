/* Chooses the clock, and measures its rate against CLOCK_MONOTONIC. Runs in the sender. */
#include "agent/sources/latency/call_clock.h"

#include <fcntl.h>
#include <time.h>

#include "agent/base/text.h"
#include "agent/sources/latency/hook_layout.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"

enum { FIRST_SPAN_NS = NS_PER_MS, LONG_SPAN_NS = NS_PER_SECOND, READINGS = 5 };

struct reading {
    uint64_t ticks;
    int64_t ns;
};

struct call_clock call_clock;
static struct reading base;
static int64_t best_span_ns;

/* The kernel withdraws a counter that it has seen drift. */
static bool counter_is_steady(void)
{
    char sources[256];
    if (sys_read_file(AT_FDCWD, CLOCK_SOURCES, sources, sizeof sources) <= 0)
        return cpu_counter_is_invariant();
    for (const char *word = sources; *word; word = text_next_word(word))
        if (text_after(word, "tsc "))
            return true;
    return false;
}

/* The quickest of a few, since any may be interrupted. */
static struct reading read_both(void)
{
    struct reading best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = cpu_read_counter();
        int64_t ns = sys_now();
        uint64_t taken = cpu_read_counter() - before;
        if (taken < least)
            best = (struct reading){before + taken / 2, ns};
        least = LESSER(least, taken);
    }
    return best;
}

static uint64_t scale_between(struct reading from, struct reading to)
{
    uint64_t ns = (uint64_t)(to.ns - from.ns), ticks = to.ticks - from.ticks;
    for (; ns >> (64 - CALL_CLOCK_SHIFT); ns /= 2)
        ticks /= 2;
    return ticks ? (ns << CALL_CLOCK_SHIFT) / ticks : 0;
}

void call_clock_start(void)
{
    static const _Atomic uint32_t never;
    if (call_clock.scale)
        return;
    uint64_t scale = 0;
    if (counter_is_steady()) {
        base = read_both();
        while (sys_wait(&never, 0, base.ns + FIRST_SPAN_NS))
            continue;
        scale = scale_between(base, read_both());
    }
    /* Refining may raise the scale a little. */
    call_clock.uses_counter = scale && scale < UINT64_MAX / CLOCK_QUICK_TICKS / 2;
    call_clock.suits_quick_paths = call_clock.uses_counter && cpu_has_quick_instructions();
    call_clock.scale = call_clock.uses_counter ? scale : UINT64_C(1) << CALL_CLOCK_SHIFT;
}

void call_clock_refine(void)
{
    enum { PLAUSIBLE_PARTS = 100 };
    if (!call_clock.uses_counter || sys_now() - base.ns <= best_span_ns)
        return;
    struct reading now = read_both();
    uint64_t scale = scale_between(base, now), old = call_clock.scale;

    /* Across a suspension, one clock stops and the other may not. */
    bool is_plausible = GREATER(scale, old) - LESSER(scale, old) < old / PLAUSIBLE_PARTS;
    if (is_plausible)
        call_clock.scale = scale;
    best_span_ns = LESSER(now.ns - base.ns, LONG_SPAN_NS);
    if (!is_plausible || best_span_ns == LONG_SPAN_NS)
        base = now;
}

int64_t call_clock_epoch_ms(uint64_t ticks)
{
    int64_t age_ns = (int64_t)call_clock_between(ticks, call_clock_now());
    return GREATER(sys_clock(CLOCK_REALTIME) - age_ns, 0) / NS_PER_MS;
}
