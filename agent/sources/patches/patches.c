/* Follows forks and unloads for the patcher. Runs in the sender, but for `after_fork`. */
#include "agent/sources/patches/patches.h"

#include "agent/modules/modules.h"
#include "agent/patch/patch.h"
#include "agent/patch/relays.h"

/* A search of a large memory goes on by slices, and so takes a tenth of a core. */
enum { SEARCH_INTERVAL_NS = 100 * NS_PER_MS };

static int64_t last_look_ns;

/* A child that is not profiled gets its code back. It has no sender, and only this thread. */
static void after_fork(void)
{
    patch_after_fork();
    if (!settings[SETTING_CHILDREN]) {
        patch_withdraw_all();
        patch_commit();
    }
}

static void settle(void)
{
    if (modules_dlclose_began())
        return;
    patch_commit();
    relays_review();
}

static void tick(void)
{
    if (relays_left() != WIRE_LEFTOVER_SEARCH)
        settle();
}

static int64_t next_look(void)
{
    return relays_left() == WIRE_LEFTOVER_SEARCH ? last_look_ns + SEARCH_INTERVAL_NS : NO_LOOK;
}

static void look(void)
{
    last_look_ns = sys_now();
    settle();
}

static bool may_sleep(struct sleep_limits *limits)
{
    (void)limits;
    return next_look() == NO_LOOK;
}

static void module_unloaded(struct module *module)
{
    patch_forget(module);
}

const struct source patches_source = {
    .after_fork = after_fork,
    .stop = patch_withdraw_all,
    .tick = tick,
    .module_unloaded = module_unloaded,
    .next_look = next_look,
    .look = look,
    .may_sleep = may_sleep,
};
