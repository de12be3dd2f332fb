/* Translates a stack's addresses. Runs in the sender. */
#include "agent/record/stack.h"

#include "agent/jit/generated.h"
#include "agent/modules/modules.h"
#include "agent/unwind/stub_map.h"

extern const char __start_gprof_agent_hook[] __attribute__((visibility("hidden")));
extern const char __stop_gprof_agent_hook[] __attribute__((visibility("hidden")));

bool stack_is_hook_code(uintptr_t address)
{
    return address >= (uintptr_t)__start_gprof_agent_hook &&
           address < (uintptr_t)__stop_gprof_agent_hook;
}

/* Linked into the executable, only the hook can be told from the host's code. */
static bool is_ours(const struct module *module, uintptr_t address)
{
    uintptr_t here = (uintptr_t)stack_translate;
    if (!module || here < module->start || here >= module->end)
        return false;
    return !(module->wire.flags & WIRE_MODULE_EXECUTABLE) || stack_is_hook_code(address);
}

size_t stack_translate(uint64_t *addresses, size_t depth, bool whole)
{
    size_t kept = 0;
    for (size_t i = 0; i < depth; i++) {
        bool is_stub = stub_map_original(addresses[i]);
        const struct module *module = is_stub ? NULL : modules_find(addresses[i]);
        if (!is_stub && !is_ours(module, addresses[i]))
            addresses[kept++] =
                module ? module_address(module, addresses[i]) : generated_address(addresses[i]);
        else if (i == 0)
            addresses[kept++] = WIRE_MARKER_PROFILER;
    }
    if (!whole)
        addresses[kept++] = WIRE_MARKER_TRUNCATED;
    return kept;
}
