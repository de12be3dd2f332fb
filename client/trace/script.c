/* Finds room on a thread's stack, and writes the signal frame by which it returns. */
#include "client/trace/script.h"

#include <sys/ptrace.h>

#include "lib/base/cleanup.h"

enum { STACK_ALIGNMENT = 16, SIGNAL_ROOM = 4096, LARGEST_COROUTINE_STACK = 8 << 20 };

/* A goroutine's stack is a few kilobytes in the midst of the heap, and has no guard. */
static bool has_room(const struct tracee *tracee, uintptr_t lowest)
{
    uintptr_t sp = registers_sp(&tracee->registers);
    const struct image_mapping *stack = image_mapping_at(tracee->image, sp);
    if (!stack || stack->permissions[1] != 'w' || lowest > sp)
        return false;
    if (!strcmp(stack->path, "[stack]"))
        return true; /* It grows, or the write fails. */
    uintptr_t descriptor = registers_thread_pointer(&tracee->registers, tracee->tid);
    const struct image_mapping *below = image_mapping_at(tracee->image, stack->start - 1);
    bool is_threads = stack->path[0] != '[' && descriptor > sp && descriptor < stack->end;
    bool is_guarded =
        below && below->permissions[0] == '-' && sp - stack->start < LARGEST_COROUTINE_STACK;
    return lowest >= stack->start && (is_threads || is_guarded);
}

/* It is never taken out, since a thread may still be on its way back through it. */
static bool install_stub(const struct tracee *tracee, uintptr_t stub)
{
    for (size_t at = 0; at < stub_size(); at += sizeof(long)) {
        long word, wanted;
        if (!image_load(tracee->image, &word, stub + at, sizeof word))
            return false;
        wanted = word;
        size_t left = stub_size() - at;
        memcpy(&wanted, stub_start + at, left < sizeof word ? left : sizeof word);
        if (word != wanted && ptrace(PTRACE_POKETEXT, tracee->tid, stub + at, wanted) != 0)
            return false;
    }
    return true;
}

static bool build_frame(struct signal_frame *frame, uintptr_t address, const struct tracee *tracee,
                        const struct buffer *vectors)
{
    uint64_t mask;
    buffer_truncate(&frame->bytes, 0);
    if (ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof mask, &mask) != 0 ||
        !signal_frame_build(frame, address, tracee->tid, &tracee->registers, vectors,
                            &tracee->image->memory))
        return false;
    memcpy(frame->bytes.data + frame->signal_mask, &mask, sizeof mask);
    return true;
}

static void frame_free(struct signal_frame *frame)
{
    buffer_free(&frame->bytes);
}

bool script_open(struct script *script, const struct tracee *tracee, const struct buffer *vectors,
                 uintptr_t stub, size_t step_count, size_t data_size)
{
    CLEANUP(frame_free) struct signal_frame frame = {0};
    if (!build_frame(&frame, 0, tracee, vectors))
        return false;
    uintptr_t top = registers_sp(&tracee->registers) - arch_red_zone;
    script->frame = (top - frame.bytes.size) & -(uintptr_t)SIGNAL_FRAME_ALIGNMENT;
    script->signal_mask = script->frame + frame.signal_mask;
    script->result = script->frame + frame.result;
    script->data = (script->frame - data_size) & -(uintptr_t)STACK_ALIGNMENT;
    script->steps = script->data - (step_count + 1) * sizeof(struct script_step);
    script->stack = script->steps & -(uintptr_t)STACK_ALIGNMENT;
    script->stub = stub;

    const long probe = 0;
    uintptr_t lowest = script->stack - SIGNAL_ROOM;
    struct script_step back = script_stub_step(script, stub_return, script->frame, 0);
    return has_room(tracee, lowest) && image_store(tracee->image, lowest, &probe, sizeof probe) &&
           build_frame(&frame, script->frame, tracee, vectors) &&
           image_store(tracee->image, script->frame, frame.bytes.data, frame.bytes.size) &&
           script_write(script, tracee, step_count, &back, 1) && install_stub(tracee, stub);
}

struct script_step script_stub_step(const struct script *script, const char *label, uint64_t first,
                                    uint64_t second)
{
    return (struct script_step){.function = stub_address(script->stub, label),
                                .arguments = {first, second},
                                .stack = script->stack};
}

struct script_step script_call_step(const struct script *script, const struct system_call *call)
{
    struct script_step step = script_stub_step(script, stub_system_call, 0, 0);
    step.number = (uint64_t)call->number;
    memcpy(step.arguments, call->arguments, sizeof step.arguments);
    return step;
}

bool script_write(const struct script *script, const struct tracee *tracee, size_t index,
                  const struct script_step *steps, size_t count)
{
    return image_store(tracee->image, script_step_address(script, index), steps,
                       count * sizeof *steps);
}

bool script_enter(const struct script *script, const struct tracee *tracee, size_t index)
{
    registers_t registers = tracee->registers;
    registers_enter_script(&registers, script->stub, script_step_address(script, index),
                           script->stack);
    return tracee_set_registers(tracee, &registers);
}
