/* Follows forks, unloads and detaching for the patcher. Runs in the sender, but for `after_fork`.
 */
#include "agent/sources/patches/patches.h"

#include "agent/modules/modules.h"
#include "agent/patch/patch.h"
#include "agent/patch/relays.h"

/* A child that is not profiled gets its code back. It has no sender, and only this thread. */
static void after_fork(void)
{
    patch_after_fork();
    if (!settings[SETTING_CHILDREN]) {
        patch_withdraw_all();
        patch_commit();
    }
}

static void settle(int64_t wait_ns)
{
    if (modules_dlclose_began())
        return;
    patch_commit();
    relays_try_to_clear(wait_ns);
}

static void tick(void)
{
    settle(0);
}

static void stop(void)
{
    patch_withdraw_all();
    settle(RELAYS_WAIT_NS);
}

static void module_unloaded(struct module *module)
{
    patch_forget(module);
}

const struct source patches_source = {
    .after_fork = after_fork,
    .stop = stop,
    .tick = tick,
    .module_unloaded = module_unloaded,
};
