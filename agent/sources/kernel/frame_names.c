/* Keeps the table of kernel symbols current, at a bounded cost. Runs in the sender. */
#include "agent/sources/kernel/frame_names.h"

#include <time.h>

#include "agent/modules/names.h"
#include "agent/settings/run.h"
#include "agent/sources/kernel/kallsyms.h"
#include "common/kernel_frames.h"

enum { BRIEF_CPU_NS = 100 * NS_PER_MS };

static const int64_t check_interval_ns = 5 * (int64_t)NS_PER_SECOND;

/* These go with the table, so a forked child keeps them too. */
static int64_t next_check_ns;
static uint64_t modules_digest;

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
        if (!kallsyms_is_loaded() || digest != modules_digest)
            kallsyms_load(KALLSYMS_PATH, meanwhile);
        modules_digest = digest;
    }
    if (!kallsyms_is_loaded())
        batch_add_note("kernel frames have no names, and are one [kernel]: " KERNEL_NAMES_CURE);
}

size_t frame_names_translate(uint64_t *addresses, size_t depth)
{
    size_t kept = 0;
    bool follows_nameless = false;
    for (size_t i = 0; i < depth; i++) {
        const char *name = kallsyms_find(addresses[i]);
        if (name || !follows_nameless)
            addresses[kept++] = names_add(MODULE_KIND_KERNEL, name ? name : "[kernel]");
        follows_nameless = !name;
    }
    return kept;
}

void frame_names_review(void)
{
    if (!kallsyms_is_shown(KALLSYMS_PATH))
        kallsyms_free();
}

void frame_names_after_fork(void)
{
    if (!kallsyms_is_loaded())
        frame_names_free();
}

void frame_names_free(void)
{
    kallsyms_free();
    next_check_ns = 0;
}
