/* What the patcher keeps for one module. Only the sender uses this. A forked child inherits it. */
#ifndef AGENT_PATCH_TARGET_H
#define AGENT_PATCH_TARGET_H

#include "agent/patch/moment.h"
#include "agent/patch/patch.h"
#include "agent/patch/region.h"
#include "agent/patch/text.h"

/* Stubs are given by the address at which they are entered, less the region's start; 0 is none. */
struct function_state {
    struct patch_hook *hooks[PATCH_LAYERS];
    uint64_t overlay; /* its bytes, as in overlays.h */
    uint32_t landing;
    uint32_t newest_stub; /* the start of a list of all its routes */
    uint32_t original;
    uint32_t first;   /* where its jump is to lead */
    bool is_chosen;   /* for counting */
    bool wants_count; /* and nothing known beforehand is against it */
    bool uses_taps;
    uint8_t obstacle; /* at its entry, in the last commit */
};

struct site_state {
    uint32_t stub;
    uint32_t jump; /* for a site that is moved: the stub that stands in for it */
};

enum { NO_SLOT_GROUP = -1 };

struct patch_target {
    struct patch_target *next;
    const struct module *module;
    enum obstacle obstacle; /* then nothing below is set */
    bool may_switch_stacks; /* it links to swapcontext */
    bool is_due;            /* for a commit */
    bool is_patched;        /* as of the last commit */
    bool has_idle_relays;   /* no jump leads to them, but a thread may have stopped at one */
    uint8_t *saved_places;  /* after a search: a bit for each address in its code that was found */
    bool may_be_debugged;   /* as of this commit */
    bool awaits_debugger;   /* some jumps are to go once it has */
    int slot_group;
    struct split_calls *split_calls;
    const struct stub_hooks *counting_hooks;

    struct survey survey; /* without its code */
    uint32_t function_capacity;
    struct function_state *functions;
    struct site_state *sites;
    uint32_t *tap_stubs;
    struct text_pages text;
    struct region region;
};

/* A target is whole before it is listed, so that a fork at any moment inherits a good list. */
extern struct patch_target *_Atomic targets;
extern int64_t targets_committed_ns;

#define TARGETS_EACH(item)                                                                         \
    for (struct patch_target * (item) = targets; (item); (item) = (item)->next)

/* Surveys a loaded module, or with `only` just the function there. NULL when out of memory. */
struct patch_target *target_open(const struct module *module, uintptr_t only);
void target_close(struct patch_target *target);

static inline uintptr_t target_address(const struct patch_target *target, uint32_t offset)
{
    return target->survey.address + offset;
}

static inline size_t target_saved_places_size(const struct patch_target *target)
{
    return target->survey.code_size / 8 + 1;
}

/* Whether an idle relay must stay, which is then noted. */
static inline bool target_keeps_relay(struct patch_target *target, uint32_t offset)
{
    bool is_saved = target->saved_places && target->saved_places[offset / 8] >> offset % 8 & 1;
    target->has_idle_relays |= is_saved;
    return is_saved;
}

static inline bool has_hook(const struct function_state *state)
{
    for (unsigned layer = 0; layer < PATCH_LAYERS; layer++)
        if (state->hooks[layer])
            return true;
    return false;
}

#endif
