/* Keeps what each user wants of each module's functions. Runs in the sender. */
#include "agent/patch/patch.h"

#include "agent/modules/modules.h"
#include "agent/patch/commit.h"
#include "agent/patch/host_unwinder.h"
#include "agent/patch/slots.h"
#include "agent/unwind/loader.h"

static struct patch_target *known_target(const struct module *module)
{
    TARGETS_EACH (target)
        if (target->module == module)
            return target;
    return NULL;
}

static enum obstacle find_target(const struct module *module, struct patch_target **found)
{
    struct patch_target *target = known_target(module);
    if (!target && !modules_is_settled(module))
        return OBSTACLE_LOADING;
    if (!target) {
        if (module->file < 0)
            modules_open_inherited();
        if (!(target = target_open(module, 0)))
            return OBSTACLE_NO_MEMORY;
        target->next = targets;
        targets = target;
    }
    *found = target;
    return target->obstacle;
}

/* The function that starts exactly there, or NULL. */
static const struct surveyed_function *plan_at(const struct patch_target *target, uintptr_t address)
{
    uint64_t offset = address - target->survey.address;
    const struct surveyed_function *plan = survey_find(&target->survey, offset);
    return plan && plan->start == offset ? plan : NULL;
}

static struct function_state *state_of(const struct patch_target *target,
                                       const struct surveyed_function *plan)
{
    return &target->functions[plan - target->survey.functions];
}

static enum obstacle add_hook(struct patch_hook *hook)
{
    const struct module *module = modules_find(hook->function);
    struct patch_target *target;
    enum obstacle obstacle = module ? find_target(module, &target) : OBSTACLE_NOT_A_FUNCTION;
    if (obstacle)
        return obstacle;
    const struct surveyed_function *plan = plan_at(target, hook->function);
    if (!plan || plan->obstacle)
        return plan ? plan->obstacle : OBSTACLE_NOT_A_FUNCTION;
    if (!plan->jump_size)
        return OBSTACLE_NO_ROOM;
    if ((plan->facts & FUNCTION_LOOPS_TO_ENTRY) && hook->layer == PATCH_LAYER_TIME)
        return OBSTACLE_LOOPS_TO_ENTRY;
    if (hook->function == loader_function())
        return OBSTACLE_USED_BY_AGENT;
    target->is_due |= state_of(target, plan)->hooks[hook->layer] != hook;
    state_of(target, plan)->hooks[hook->layer] = hook;
    return OBSTACLE_NONE;
}

enum obstacle patch_add_hook(struct patch_hook *hook)
{
    return hook->obstacle = add_hook(hook);
}

void patch_remove_hook(struct patch_hook *hook)
{
    TARGETS_EACH (target) {
        const struct surveyed_function *plan = plan_at(target, hook->function);
        if (plan && state_of(target, plan)->hooks[hook->layer] == hook) {
            state_of(target, plan)->hooks[hook->layer] = NULL;
            target->is_due = true;
        }
    }
}

enum obstacle patch_choose_counted(const struct module *module, const struct stub_hooks *hooks,
                                   patch_filter *wanted, void *context)
{
    struct patch_target *target = known_target(module);
    enum obstacle obstacle = wanted ? find_target(module, &target) : OBSTACLE_NONE;
    if (target && wanted)
        target->counting_hooks = hooks;
    for (uint32_t i = 0; target && i < target->survey.function_count; i++) {
        const struct surveyed_function *plan = &target->survey.functions[i];
        struct function_state *state = &target->functions[i];
        uintptr_t entry = target_address(target, plan->start);
        bool chosen = wanted && plan->obstacle != OBSTACLE_NOT_A_FUNCTION && wanted(entry, context);
        if (!chosen && !state->is_chosen)
            continue;
        target->is_due = true;
        state->is_chosen = chosen;
        state->wants_count =
            chosen && !survey_counting_obstacle(plan) && entry != loader_function();
    }
    return obstacle;
}

/* A module can go without a dlclose that the agent sees, as libc's own do. */
static bool is_still_loaded(const struct patch_target *target)
{
    return modules_is_settled(target->module);
}

static bool is_anything_wanted(void)
{
    TARGETS_EACH (target) {
        for (uint32_t i = 0; i < target->survey.function_count; i++)
            if (target->functions[i].wants_count || has_hook(&target->functions[i]))
                return true;
    }
    return false;
}

static bool is_any_due(void)
{
    bool any = false;
    TARGETS_EACH (target) {
        target->is_due |= target->awaits_debugger && !moment_may_be_debugged();
        any |= target->is_due;
    }
    return any;
}

int patch_commit(void)
{
    if (!is_any_due())
        return 0;
    host_unwinder_follow(is_anything_wanted());
    enum patch_moment moment = moment_hold();
    int result = 0;
    TARGETS_EACH (target) {
        if (result == 0 && target->is_due && is_still_loaded(target))
            result = commit_target(target, moment);
        target->is_due = false;
    }
    moment_release();
    targets_committed_ns = sys_now();
    return result;
}

static enum obstacle counting_obstacle(const struct surveyed_function *plan,
                                       const struct function_state *state)
{
    if (survey_counting_obstacle(plan))
        return survey_counting_obstacle(plan);
    if (!state->wants_count)
        return OBSTACLE_USED_BY_AGENT;
    return state->uses_taps ? OBSTACLE_NONE : state->obstacle;
}

void patch_visit_counted(const struct module *module, patch_visitor *visit, void *context)
{
    const struct patch_target *target = known_target(module);
    for (uint32_t i = 0; target && i < target->survey.function_count; i++) {
        const struct surveyed_function *plan = &target->survey.functions[i];
        const struct function_state *state = &target->functions[i];
        if (!state->is_chosen)
            continue;
        struct counted_function function = {
            target_address(target, plan->start), plan->size, counting_obstacle(plan, state),
            i && state[-1].is_chosen && (plan->facts & FUNCTION_FOLLOWS_PADDING)};
        visit(&function, context);
    }
}

static void withdraw(struct patch_target *target)
{
    for (uint32_t i = 0; i < target->survey.function_count; i++) {
        struct function_state *state = &target->functions[i];
        if (!state->is_chosen && !has_hook(state))
            continue;
        for (unsigned layer = 0; layer < PATCH_LAYERS; layer++) {
            if (state->hooks[layer])
                state->hooks[layer]->obstacle = OBSTACLE_LOADING;
            state->hooks[layer] = NULL;
        }
        state->is_chosen = state->wants_count = false;
        target->is_due = true;
    }
}

void patch_withdraw_all(void)
{
    TARGETS_EACH (target)
        withdraw(target);
}

void patch_forget(const struct module *module)
{
    struct patch_target *target = known_target(module);
    if (!target)
        return;
    if (target == targets)
        targets = target->next;
    TARGETS_EACH (other)
        if (other->next == target)
            other->next = target->next;
    withdraw(target);
    if (target->slot_group != NO_SLOT_GROUP)
        slots_close_group(target->slot_group);
    target_close(target);
}

void patch_after_fork(void)
{
    host_unwinder_after_fork();
    TARGETS_EACH (target)
        commit_close(target);
}
