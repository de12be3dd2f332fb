/* Keeps the table of kernel symbols current, at a bounded cost. Runs in the sender. */
#include "agent/sources/kernel/frame_names.h"

#include <time.h>

#include "agent/modules/names.h"
#include "agent/settings/run.h"
#include "agent/sources/kernel/kallsyms.h"
#include "common/kernel_frames.h"

enum { BRIEF_CPU_NS = 100 * NS_PER_MS, RECENT_FRAMES = 1021 };

static const int64_t check_interval_ns = 5 * (int64_t)NS_PER_SECOND;

/* These go with the table, so a forked child keeps them too. */
static int64_t next_check_ns;
static uint64_t modules_digest;

/* The same few return addresses keep coming, and a search of the table misses the cache at nearly
 * every step. */
struct frame_name {
    uint64_t frame;
    uint64_t name; /* its address */
};

static struct frame_name recent[RECENT_FRAMES];
static uint64_t recent_era; /* names_era, or 0 while that is empty */

/* The host could read the kernel's addresses here, as it could in the table. */
static void forget_table(void)
{
    kallsyms_free();
    if (recent_era)
        bytes_zero(recent, sizeof recent);
    recent_era = 0;
}

/* Reading would cost more than the process did, and a script may start thousands. */
static bool ends_a_brief_child(enum harvest_kind kind)
{
    return kind == HARVEST_FINAL && sys_pid() != this_run.first_pid &&
           sys_clock(CLOCK_PROCESS_CPUTIME_ID) < BRIEF_CPU_NS;
}

void frame_names_prepare(enum harvest_kind kind, void (*meanwhile)(void))
{
    if (ends_a_brief_child(kind)) {
        if (!kallsyms_is_loaded())
            batch_add_note("the kernel frames of child processes that used under 0.1 s are one "
                           "[kernel], since reading their names would cost as much");
        return;
    }
    int64_t now = sys_now();
    if (now >= next_check_ns) {
        next_check_ns = now + check_interval_ns;
        uint64_t digest = kallsyms_digest_modules(KERNEL_MODULES_PATH);
        if (!kallsyms_is_loaded() || digest != modules_digest) {
            forget_table();
            kallsyms_load(KALLSYMS_PATH, meanwhile);
        }
        modules_digest = digest;
    }
    if (!kallsyms_is_loaded())
        batch_add_note("kernel frames have no names, and are one [kernel]: " KERNEL_NAMES_CURE);
}

/* 0 for one that has none. */
static uint64_t name_of(uint64_t frame)
{
    if (recent_era != names_era)
        bytes_zero(recent, sizeof recent);
    recent_era = names_era;
    struct frame_name *known = &recent[frame % RECENT_FRAMES];
    if (known->frame == frame)
        return known->name;
    const char *name = kallsyms_find(frame);
    uint64_t address = name ? names_add(MODULE_KIND_KERNEL, name) : 0;
    if (address)
        *known = (struct frame_name){frame, address};
    return address;
}

size_t frame_names_translate(uint64_t *addresses, size_t depth)
{
    size_t kept = 0;
    bool follows_nameless = false;
    for (size_t i = 0; i < depth; i++) {
        uint64_t name = name_of(addresses[i]);
        if (name || !follows_nameless)
            addresses[kept++] = name ? name : names_add(MODULE_KIND_KERNEL, "[kernel]");
        follows_nameless = !name;
    }
    return kept;
}

void frame_names_review(void)
{
    if (!kallsyms_is_shown(KALLSYMS_PATH))
        forget_table();
}

void frame_names_after_fork(void)
{
    if (!kallsyms_is_loaded())
        frame_names_free();
}

void frame_names_free(void)
{
    forget_table();
    next_check_ns = 0;
}
