/* Hands out arrays of counts in the hook, and reads them in the sender. */
#include "agent/patch/slots.h"

#include <stdatomic.h>

#include "agent/base/hook_section.h"
#include "agent/record/record.h"

/* Each costs every thread a word of static TLS, of which a library that is loaded late has little.
 */
enum { MOST_GROUPS = 32 };

static struct group {
    const struct survey *survey; /* NULL once closed */
    uint32_t count;
    struct slot *unread; /* for stubs that have nothing to add */
} groups[MOST_GROUPS];

struct slot_array {
    struct slot_array *older; /* the thread's list */
    int group;
    uint32_t count;
    _Atomic bool has_wrapped;
    _Alignas(uint64_t) struct slot slots[]; /* and then their wraps, which mostly stay untouched */
};

_Static_assert(offsetof(struct slot_array, slots) % 256, "stubs test only a pointer's low byte");

struct thread_slots {
    struct slot_array *_Atomic newest;
};

DEFINE_PART(thread, thread_slots, slots_of);

_Atomic uint64_t slots_lost;
static int group_count;
static THREAD_LOCAL struct slot *volatile own_slots[MOST_GROUPS];

int slots_open_group(const struct survey *survey)
{
    struct slot *unread =
        group_count < MOST_GROUPS ? sys_map(survey->site_count * sizeof *unread) : NULL;
    if (!unread)
        return -1;
    groups[group_count] = (struct group){survey, survey->site_count, unread};
    return group_count++;
}

void slots_close_group(int group)
{
    groups[group].survey = NULL;
    sys_unmap(groups[group].unread, groups[group].count * sizeof(struct slot));
}

int32_t slots_thread_offset(int group)
{
    return thread_local_offset(&own_slots[group]);
}

static size_t size_for(uint32_t count)
{
    return sizeof(struct slot_array) + (sizeof(struct slot) + sizeof(uint32_t)) * count;
}

IN_HOOK static _Atomic uint32_t *wraps_of(struct slot_array *array)
{
    return (_Atomic uint32_t *)(array->slots + array->count);
}

/* If a signal handler gets here too, the thread has two arrays, and both are read. */
IN_HOOK static struct slot *provide(int group)
{
    struct thread *thread = recording_is_over ? NULL : thread_current();
    struct slot_array *array = thread ? sys_map(size_for(groups[group].count)) : NULL;
    if (!array) {
        slots_lost++;
        return groups[group].unread;
    }
    struct slot_array *_Atomic *list = &slots_of(thread)->newest;
    array->group = group;
    array->count = groups[group].count;
    array->older = *list;
    while (!atomic_compare_exchange_weak(list, &array->older, array))
        continue;
    own_slots[group] = array->slots;
    return array->slots;
}

IN_HOOK struct slot *slots_assist(uintptr_t stub, struct slot *slots)
{
    struct stub_slot slot = stub_slot_of(stub);
    int group = (slot.array - slots_thread_offset(0)) / (int)sizeof(struct slot *);
    if (!slots)
        return provide(group);
    if (slots != groups[group].unread) {
        struct slot_array *array = (void *)((char *)slots - offsetof(struct slot_array, slots));
        wraps_of(array)[slot.index]++;
        array->has_wrapped = true;
    }
    return groups[group].unread;
}

void slots_leave(void)
{
    for (int group = 0; group < group_count; group++)
        own_slots[group] = NULL;
}

/* A count that has wrapped waits, for as long as it seems to have fallen, until that is noted. */
static uint64_t collect(struct slot_array *array, uint32_t index, bool has_wrapped)
{
    struct slot *slot = &array->slots[index];
    _Atomic uint32_t *wraps = &wraps_of(array)[index];
    uint64_t total = has_wrapped && *wraps ? (uint64_t)atomic_exchange(wraps, 0) << 32 : 0;
    total += slot->count;
    if (total <= slot->collected)
        return 0;
    uint64_t gain = total - slot->collected;
    slot->collected = (uint32_t)total;
    return gain;
}

static void harvest_array(struct thread *thread, struct slot_array *array, slots_taker *take)
{
    const struct survey *survey = groups[array->group].survey;
    bool has_wrapped = atomic_exchange(&array->has_wrapped, false);
    for (uint32_t i = 0, end = survey ? array->count : 0; i < end; i++) {
        uint64_t gain = collect(array, i, has_wrapped);
        const struct call_site *site = &survey->sites[i];
        if (gain)
            take(thread, survey->address + site->end - 1,
                 survey->address + survey->functions[site->callee].start, gain);
    }
}

void slots_harvest(slots_taker *take)
{
    THREADS_EACH (thread) {
        const struct thread_account *account = &thread->account;
        if (account->observed && account->may_have_run)
            for (struct slot_array *array = slots_of(thread)->newest; array; array = array->older)
                harvest_array(thread, array, take);
    }
}

void slots_free(struct thread *thread)
{
    for (struct slot_array *array = atomic_exchange(&slots_of(thread)->newest, NULL), *older; array;
         array = older) {
        older = array->older;
        sys_unmap(array, size_for(array->count));
    }
}
