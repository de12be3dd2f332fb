/* Diverts the entries of functions in running code, for several users at once. Only the sender
 * calls this. No thread is stopped or signalled.
 *
 * Say what is wanted, and then call patch_commit. A call to a function is first counted, then goes
 * through its hooks in the order of their layers, and then runs the original. Stubs are never
 * changed or freed while their module is loaded, so a thread may be in one at any time. */
#ifndef AGENT_PATCH_PATCH_H
#define AGENT_PATCH_PATCH_H

#include "agent/modules/module.h"
#include "agent/patch/stubs.h"
#include "common/code/obstacle.h"

enum patch_layer {
    PATCH_LAYER_TIME,
    PATCH_LAYER_HEAP, /* may also be entered when the function loops back to its entry */
    PATCH_LAYERS
};

/* `code` is entered by a jump, as if it had been called in the function's place: the return
 * address, the stack and the arguments are the caller's. `tag` is in the word below the return
 * address, -8(%rsp), so that one piece of assembly can serve many functions. To run the original it
 * calls or jumps to `next`, with the same arguments.
 *
 * A hook in C, with the function's prototype, changes any register that a call may. That is right
 * for a function that is exported or called through pointers. Other callers may keep values in
 * registers that their callee leaves alone (-fipa-ra), so a hook for any function must keep all.
 *
 * The memory is the user's. A thread may enter `code` and read `next` at any time after the hook
 * was removed, so both stay good for ever; give a function the same code and tag each time. */
struct patch_hook {
    uintptr_t function;
    enum patch_layer layer;
    int32_t tag;
    void (*code)(void);
    int64_t guard_value; /* a constant that is not known until run time */

    _Atomic uintptr_t next; /* set before `code` can be entered, and changed by later commits */
    enum obstacle obstacle; /* OBSTACLE_NONE while it is in place, as of the last commit */

    /* NULL, or the test that `code` begins with. Where the stub has room for a copy and is near
     * enough, that runs instead, which saves most calls two jumps. Its `exit` is entered as `code`
     * is. */
    const struct stub_guard *guard;
};

/* Returns, and sets, the obstacle that is known so far; then the hook is not added. It replaces the
 * function's hook in the same layer. The first use of a module decodes all of its code. */
enum obstacle patch_add_hook(struct patch_hook *hook);
void patch_remove_hook(struct patch_hook *hook);

typedef bool patch_filter(uintptr_t function, void *context);

/* Exactly the module's functions that `wanted` accepts are to be counted; with NULL, none.
 * Returns an obstacle that holds for the whole module. */
enum obstacle patch_choose_counted(const struct module *module, const struct stub_hooks *hooks,
                                   patch_filter *wanted, void *context);

/* Makes the code agree with what is wanted, on every CPU. Never during an unload. Returns 0, or
 * -errno with the code as it was: EACCES or EPERM where it may not be written, and ENOTSUP where
 * the kernel lacks what this needs. After a failure, take the request back. */
int patch_commit(void);

struct counted_function {
    uintptr_t start;
    size_t size;
    enum obstacle obstacle; /* as of the last commit */
    bool follows_the_last;  /* only padding lies between it and the one visited before */
};

/* Visits, in order, each function of the module that is to be counted. */
typedef void patch_visitor(const struct counted_function *function, void *context);
void patch_visit_counted(const struct module *module, patch_visitor *visit, void *context);

/* The rest is for agent/sources/patches/, which looks after every user's patches. */

/* Takes every request back. Those hooks get OBSTACLE_LOADING, as they do when their module goes. */
void patch_withdraw_all(void);
void patch_forget(const struct module *module);

/* Host thread, in a forked child, which keeps the patches. A commit that the fork interrupted is
 * finished by the next. */
void patch_after_fork(void);

#endif
