/* Digests stacks. Runs in the hook. */
#include "agent/unwind/digest.h"

#include "agent/base/sys.h"
#include "agent/unwind/code_map.h"
#include "agent/unwind/memory.h"
#include "agent/unwind/rule_cache.h"

/* No stack that is kept is deeper. It ends a walk that goes round in circles. */
enum { MOST_FRAMES = 1024 };

uint64_t digest_of_stack(const struct unwind_result *stack)
{
    uint64_t digest = stack->whole;
    for (size_t i = 0; i < stack->depth; i++)
        digest = hash_add(digest, stack->addresses[i]);
    return digest;
}

/* Whatever needs more than a rule, such as a stub or a signal's frame, is never in the cache. */
bool digest_of_caller(const uint64_t *registers, const uintptr_t *pushed, uint64_t *digest)
{
    struct frame frame;
    frame.pc = *pushed;
    frame.interrupted = false;
    frame.known = frame.saved = 0;
    frame_set(&frame, REGISTER_FP, registers[REGISTER_FP]);
    frame_set(&frame, REGISTER_SP, (uintptr_t)(pushed + 1));
    struct memory stack;
    memory_open_at(&stack, pushed);

    struct rule_key key = {.generation = code_map_generation()};
    *digest = true;
    for (size_t depth = 0; depth < MOST_FRAMES; depth++) {
        struct rule rule;
        key.address = frame_address(&frame);
        if (!rule_cache_find(&key, &rule))
            return false;
        *digest = hash_add(*digest, key.address);
        if (rule.kind != RULE_PLAIN || rule_step(&rule, &stack, &frame) != STEP_DONE)
            return rule.kind == RULE_OUTERMOST;
    }
    return false;
}
