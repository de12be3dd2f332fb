/* Running code is not patched on aarch64. Safe everywhere. */
#include "agent/patch/stubs.h"

bool stubs_exist(void)
{
    return false;
}

bool stub_can_guard_at_jump(const struct surveyed_function *plan)
{
    (void)plan;
    return false;
}

uintptr_t stub_write_route(struct stub *stub, uintptr_t address, uintptr_t header,
                           const struct stub_function *function, const struct stub_route *route)
{
    (void)stub, (void)address, (void)header, (void)function, (void)route;
    return 0;
}

uintptr_t stub_write_site(struct stub *stub, uintptr_t address, uintptr_t header,
                          const struct stub_function *callee, const struct stub_slot *slot)
{
    (void)stub, (void)address, (void)header, (void)callee, (void)slot;
    return 0;
}

uintptr_t stub_write_tap(struct stub *stub, uintptr_t address, uintptr_t header, uintptr_t function,
                         const struct tap *tap, uintptr_t place)
{
    (void)stub, (void)address, (void)header, (void)function, (void)tap, (void)place;
    return 0;
}

uint64_t stub_swap_jump_and_call(uint64_t bytes)
{
    return bytes;
}

uintptr_t stub_write_jump(struct stub *stub, uintptr_t address, uintptr_t function)
{
    (void)stub, (void)address, (void)function;
    return 0;
}

bool stub_write_landing(uintptr_t address, uintptr_t place, uintptr_t to)
{
    (void)address, (void)place, (void)to;
    return false;
}

bool stub_write_moved(uintptr_t address, uintptr_t place, const uint8_t *bytes, size_t size)
{
    (void)address, (void)place, (void)bytes, (void)size;
    return false;
}

void stub_write_header(uintptr_t header, size_t region_size, uintptr_t code, size_t code_size)
{
    (void)header, (void)region_size, (void)code, (void)code_size;
}

uint64_t stub_jump(uintptr_t from, uintptr_t to, size_t size)
{
    (void)from, (void)to, (void)size;
    return 0;
}

void stub_write_hooks(uintptr_t header, const struct stub_hooks *hooks,
                      const struct split_calls *split_calls)
{
    (void)header, (void)hooks, (void)split_calls;
}

struct stub_slot stub_slot_of(uintptr_t address)
{
    (void)address;
    return (struct stub_slot){0};
}
