/* Hooks and unhooks the timed functions. Runs in the sender. */
#include "agent/sources/latency/timed_functions.h"

#include "agent/batch/refusals.h"
#include "agent/modules/modules.h"
#include "agent/record/enclosing_calls.h"
#include "agent/record/title.h"
#include "agent/sources/latency/call_clock.h"
#include "agent/unwind/return_stubs.h"
#include "common/own_labels.h"

void timing_entry(void);
void return_stub_code(void);

struct timed_function *timed_functions;
static size_t function_count;

/* The last choice, for the modules in it that were still loading, or are loaded again. */
static struct {
    size_t count;
    uint64_t addresses[WIRE_MAX_TIMED];
    bool awaits_module[WIRE_MAX_TIMED];
} chosen;

#define FUNCTIONS_EACH(item)                                                                       \
    for (struct timed_function * (item) = timed_functions;                                         \
         (item) && (item) < timed_functions + function_count; (item)++)

/* A shadow stack ought to agree with the stubs, but no machine has shown that it does. */
static enum obstacle prepare(void)
{
    if (cpu_has_shadow_stack())
        return OBSTACLE_SHADOW_STACK;
    if (!timed_functions)
        timed_functions = sys_map(MOST_TIMED_EVER * sizeof *timed_functions);
    if (!timed_functions || !enclosing_calls_open() ||
        !return_stubs_open((uintptr_t)return_stub_code))
        return OBSTACLE_NO_MEMORY;
    call_clock_start();
    return OBSTACLE_NONE;
}

static struct module *module_of(uint64_t address)
{
    MODULES_EACH (module)
        if (module->loaded && module->wire.id == WIRE_ADDRESS_MODULE(address))
            return module;
    return NULL;
}

static struct timed_function *find_or_add(const struct module *module, uint64_t address)
{
    uintptr_t entry = module->bias + WIRE_ADDRESS_OFFSET(address);
    FUNCTIONS_EACH(function)
    if (function->address == address && function->hook.function == entry)
        return function;
    if (function_count == MOST_TIMED_EVER)
        return NULL;
    struct timed_function *function = &timed_functions[function_count];
    function->hook.function = entry;
    function->hook.layer = PATCH_LAYER_TIME;
    function->hook.code = timing_entry;
    function->hook.tag = (int32_t)function_count;
    function->address = address;
    function_count++;
    return function;
}

static enum obstacle want(uint64_t address)
{
    enum obstacle obstacle = prepare();
    const struct module *module = module_of(address);
    if (obstacle || !module)
        return obstacle ? obstacle : OBSTACLE_LOADING;
    if (module->bias + WIRE_ADDRESS_OFFSET(address) - module->start >= module->end - module->start)
        return OBSTACLE_NOT_A_FUNCTION;
    struct timed_function *function = find_or_add(module, address);
    if (!function)
        return OBSTACLE_TOO_MANY_TIMED;
    function->module = module;
    obstacle = patch_add_hook(&function->hook);
    function->is_wanted = !obstacle;
    return obstacle;
}

static void take_back(void)
{
    FUNCTIONS_EACH(function)
    {
        if (function->is_on)
            patch_add_hook(&function->hook);
        else
            patch_remove_hook(&function->hook);
    }
    patch_commit();
}

long timed_functions_choose(const uint64_t *addresses, size_t count)
{
    if (count > WIRE_MAX_TIMED)
        return -E2BIG;
    if (count && !CPU_CAN_TIME_CALLS)
        return -ENOTSUP;
    FUNCTIONS_EACH(function)
    function->is_wanted = false;
    for (size_t i = 0; i < count; i++) {
        enum obstacle obstacle = want(addresses[i]);
        chosen.awaits_module[i] = obstacle == OBSTACLE_LOADING;
        if (obstacle)
            refusals_add(addresses[i], obstacle);
    }
    FUNCTIONS_EACH(function)
    if (function->is_on && !function->is_wanted)
        patch_remove_hook(&function->hook);
    int result = function_count ? patch_commit() : 0;
    if (result < 0) {
        take_back();
        return result;
    }
    for (chosen.count = 0; chosen.count < count; chosen.count++)
        chosen.addresses[chosen.count] = addresses[chosen.count];
    long timed = 0;
    FUNCTIONS_EACH(function)
    {
        function->is_on = function->is_wanted && !function->hook.obstacle;
        timed += function->is_on;
        if (function->is_wanted && !function->is_on) {
            refusals_add(function->address, function->hook.obstacle);
            patch_remove_hook(&function->hook);
        }
    }
    return timed;
}

bool timed_functions_any(const struct module *module)
{
    FUNCTIONS_EACH(function)
    if (function->is_on && (!module || function->module == module))
        return true;
    return false;
}

void timed_functions_forget(const struct module *module)
{
    FUNCTIONS_EACH(function)
    function->is_on &= function->module != module;
    for (size_t i = 0; i < chosen.count; i++)
        chosen.awaits_module[i] |= WIRE_ADDRESS_MODULE(chosen.addresses[i]) == module->wire.id;
}

void timed_functions_catch_up(void)
{
    modules_scan();
    for (size_t i = 0; i < chosen.count; i++) {
        const struct module *module =
            chosen.awaits_module[i] ? module_of(chosen.addresses[i]) : NULL;
        if (module && modules_is_settled(module)) {
            timed_functions_choose(chosen.addresses, chosen.count);
            refusals_take(NULL);
            return;
        }
    }
}

/* Finding the module is what makes a forked child send it. */
uint64_t timed_function_address(uint32_t function)
{
    if (timed_functions[function].is_on)
        modules_find(timed_functions[function].hook.function);
    return timed_functions[function].address;
}

void timed_report(struct thread *thread, const uint64_t *head, size_t head_depth,
                  const struct batch_sample *sample)
{
    static uint64_t addresses[WIRE_MAX_DEPTH];
    size_t kept = LESSER(sample->depth, WIRE_MAX_DEPTH - head_depth);
    bytes_copy(addresses, head, head_depth * sizeof *head);
    bytes_copy(addresses + head_depth, sample->addresses, kept * sizeof *addresses);
    if (kept < sample->depth)
        addresses[WIRE_MAX_DEPTH - 1] = WIRE_MARKER_TRUNCATED;
    struct batch_sample whole = *sample;
    whole.addresses = addresses;
    whole.depth = head_depth + kept;
    bytes_zero(&whole.enclosing, sizeof whole.enclosing);
    batch_add_sample(thread, &whole);
}

void timed_function_report(struct thread *thread, uint32_t function, uint64_t number,
                           const struct batch_sample *sample)
{
    const uint64_t head[] = {timed_function_address(function), WIRE_NUMBER(number)};
    static uint64_t labels[MOST_LABEL_WORDS];
    char title[TITLE_SIZE];
    struct batch_sample titled = *sample;
    if (title_read(title)) {
        bytes_copy(labels, sample->labels, sample->label_words * sizeof *labels);
        titled.label_words = labels_append(labels, sample->label_words, TITLE_LABEL, title);
        titled.labels = labels;
    }
    timed_report(thread, head, LENGTH_OF(head), &titled);
}
