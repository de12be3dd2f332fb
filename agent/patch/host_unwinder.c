/* Answers _dl_find_object for stubs. The hook runs on any thread, in signal handlers too.
 *
 * libgcc's __register_frame would allocate, and would make every later exception take a lock. */
#include "agent/patch/host_unwinder.h"

#include "agent/modules/modules.h"
#include "agent/patch/commit.h"
#include "agent/unwind/loader.h"
#include "agent/unwind/stub_map.h"

static struct patch_hook hook;

/* Of that function alone, which spares every profiled program a survey of all of libc. */
static struct patch_target *_Atomic target;

static int find_object(uintptr_t address, struct loaded_object *found)
{
    int (*original)(uintptr_t, struct loaded_object *) = (__typeof__(original))hook.next;
    struct stub_region region;
    if (!stub_map_find(address, &region))
        return original(address, found);

    /* Stubs pass for a part of the module that they serve, which may have been unloaded. */
    bool is_code = address >= region.code_start && address < region.code_end;
    if (original(region.code_start, found) != 0)
        return is_code ? original(address, found) : -1;
    if (!is_code || stub_map_follow(address, text_read(address, LONG_JUMP_SIZE)))
        found->eh_frame_hdr = region.start;
    return 0;
}

void host_unwinder_follow(bool any_is_patched)
{
    const struct module *module =
        any_is_patched && !target && loader_function() ? modules_find(loader_function()) : NULL;
    if (module) {
        hook.code = (void (*)(void))find_object;
        target = target_open(module, loader_function());
    }
    /* Padding belongs to the survey of the whole module. */
    if (!target || target->obstacle || target->survey.functions->relay.offset ||
        any_is_patched == has_hook(target->functions))
        return;
    target->functions->hooks[0] = any_is_patched ? &hook : NULL;
    if (commit_target(target, PATCH_LIVE) < 0)
        target->functions->hooks[0] = any_is_patched ? NULL : &hook;
    else if (hook.next)
        loader_call_instead(hook.next);
}

void host_unwinder_after_fork(void)
{
    if (target)
        commit_close(target);
}
