/* Decides which blocks are sampled, and keeps their sites' sums. Runs in the hook.
 *
 * An allocator's functions may call each other, and each has its own chance to sample the block.
 * Only the innermost keeps its sample. An outer one knows itself by the countdown, which has moved
 * while it ran. So no state says that a thread is inside the allocator, and neither an exception
 * nor a longjmp can leave any behind. */
#include "agent/sources/heap/sampling.h"

#include <stdatomic.h>

#include "agent/base/hook_section.h"
#include "agent/settings/settings.h"
#include "agent/sources/heap/blocks.h"
#include "agent/sources/heap/call_site.h"
#include "agent/sources/heap/estimate.h"
#include "agent/sources/heap/hook.h"
#include "agent/sources/heap/hook_layout.h"
#include "agent/unwind/code_map.h"

_Static_assert(offsetof(struct heap_call, registers) == CALL_REGISTERS &&
                   offsetof(struct heap_call, wants_result) == CALL_WANTS_RESULT &&
                   offsetof(struct heap_call, next) == CALL_NEXT &&
                   sizeof(struct heap_call) == CALL_SIZE,
               "the hooks know this");

/* A block is listed with its size above its site's id. */
#define LARGEST_SIZE (UINT64_MAX >> SITE_ID_BITS)

struct thread_sampling {
    _Atomic uint32_t number; /* of the threads that have had the record before */
};

DEFINE_PART(thread, thread_sampling, sampling_of);

_Atomic uint32_t sampling_watch;
_Atomic uint64_t sampling_losses;
THREAD_LOCAL volatile uint64_t heap_countdown;

static THREAD_LOCAL struct {
    uint64_t random;
    uint32_t interval; /* that the countdown was drawn for; 0 before the first */
} own;

IN_HOOK static void draw_countdown(void)
{
    if (!own.interval)
        own.random = (uint64_t)sys_now() ^ (uint64_t)sys_tid() << 40;
    own.interval = settings[SETTING_HEAP_INTERVAL];
    heap_countdown = estimate_gap(estimate_random(&own.random), own.interval);
}

/* Returns the interval that the block is sampled at, or 0. */
IN_HOOK static uint32_t count_down(uint64_t size)
{
    /* It wraps if a signal's handler allocates just as the hook takes its subtraction back. */
    if (!own.interval || heap_countdown > LARGEST_SIZE)
        draw_countdown();
    uint64_t left = heap_countdown;
    if (size < left) {
        heap_countdown = left - size - 1;
        return 0;
    }
    uint32_t interval = own.interval;
    draw_countdown();
    return interval;
}

IN_HOOK static void add_to(struct site_sums *sums, struct estimate estimate, int64_t sign)
{
    sums->bytes += sign * estimate.bytes;
    sums->object_parts += sign * estimate.object_parts;
    sums->samples += sign;
}

IN_HOOK static void note_freed(uint64_t block)
{
    struct site *site = site_with_id(block % (1 << SITE_ID_BITS));
    if (!site)
        return;
    add_to(&site->change, estimate_block(block >> SITE_ID_BITS, site->origin.interval), -1);
    site_mark_changed(site);
    site_release(site);
}

/* One that is still listed at this address was freed unseen, as by an inlined free. */
IN_HOOK static void list_block(uintptr_t address, uint64_t block)
{
    note_freed(blocks_take(address));
    if (!blocks_add(address, block)) {
        note_freed(block);
        sampling_losses++;
    }
}

IN_HOOK static void take_sample(const struct heap_call *call, uintptr_t address)
{
    uint32_t watch = sampling_watch;
    if (!watch)
        return;
    struct thread *thread = thread_current();
    struct site *site = NULL;
    if (thread) {
        struct site_origin origin = {thread, sampling_of(thread)->number, watch, call->interval,
                                     code_map_generation()};
        site = call_site_acquire(call, &origin);
    }
    if (!site) {
        sampling_losses++;
        return;
    }
    struct estimate estimate = estimate_block(call->size, call->interval);
    add_to(&site->allocated, estimate, 1);
    add_to(&site->change, estimate, 1);
    site_mark_changed(site);
    list_block(address, call->size << SITE_ID_BITS | site_id(site));
}

IN_HOOK static const struct heap_entry *entry_of(const struct heap_call *call)
{
    return &heap_entries[(size_t)call->tag / sizeof *heap_entries];
}

/* LARGEST_SIZE for one that no allocator can give. */
IN_HOOK static uint64_t size_of(const struct heap_call *call, enum call_form form)
{
    static const struct {
        uint8_t argument;
        bool is_product; /* with the argument before */
    } sizes[] = {
        [FORM_SIZE] = {0, false},       [FORM_SECOND_SIZE] = {1, false},
        [FORM_THIRD_SIZE] = {2, false}, [FORM_PRODUCT] = {1, true},
        [FORM_RESIZE] = {1, false},     [FORM_RESIZE_PRODUCT] = {2, true},
    };
    const uint8_t *number = &heap_argument_registers[sizes[form].argument];
    uint64_t size = call->registers[*number];
    if (sizes[form].is_product && __builtin_mul_overflow(size, call->registers[number[-1]], &size))
        return LARGEST_SIZE;
    return LESSER(size, LARGEST_SIZE);
}

/* A block leaves the list before it is freed, as another thread may get its address at once. */
IN_HOOK void heap_before_call(struct heap_call *call)
{
    const struct heap_entry *entry = entry_of(call);
    call->next = entry->hook.next;
    call->first_argument = call->registers[heap_argument_registers[0]];
    call->old_block = entry->form >= FORM_RESIZE ? blocks_take(call->first_argument) : 0;
    if (entry->form == FORM_RELEASE) {
        note_freed(call->old_block);
        call->wants_result = false;
        return;
    }
    call->size = size_of(call, entry->form);
    call->interval = count_down(call->size);
    if (!entry->is_watched || settings[SETTING_PAUSED])
        call->interval = 0;
    call->countdown = heap_countdown;
    call->wants_result = call->interval || call->old_block;
}

IN_HOOK void heap_after_call(struct heap_call *call)
{
    uintptr_t address = call->registers[heap_result_register];
    if (entry_of(call)->form == FORM_THIRD_SIZE)
        address = (int)address ? 0 : *(const uintptr_t *)call->first_argument;

    /* A resize that fails leaves the block, but one to no bytes may free it and give nothing. */
    if (call->old_block && !address && call->size)
        list_block(call->first_argument, call->old_block);
    else
        note_freed(call->old_block);
    if (address && call->interval && call->countdown == heap_countdown)
        take_sample(call, address);
}

void sampling_drop_blocks(void)
{
    blocks_take_all(note_freed);
}

struct thread *sampling_thread_of(const struct site *site)
{
    struct thread *thread = site->origin.thread;
    return sampling_of(thread)->number == site->origin.thread_number ? thread : NULL;
}

void sampling_thread_gone(struct thread *thread)
{
    sampling_of(thread)->number++;
}

void sampling_after_fork(void)
{
    own.interval = 0;
    heap_countdown = 0;
    sampling_losses = 0;
}
