/* Hands out arrays of counts in the hook, and reads them in the sender. */
#include "agent/patch/slots.h"

#include <stdatomic.h>

#include "agent/base/hook_section.h"
#include "agent/patch/stubs.h"
#include "agent/record/record.h"

/* Each costs every thread a word of static TLS, of which a library that is loaded late has little.
 */
enum { MOST_GROUPS = 32 };

static struct group {
    const struct survey *survey; /* NULL once closed */
    uint32_t count;
    uint64_t *unread; /* shared by the threads that have no array */
} groups[MOST_GROUPS];

struct slot_array {
    struct slot_array *older; /* the thread's list */
    int group;
    uint32_t count;
    uint64_t slots[]; /* the thread's counts, and then how much of each the sender has collected */
};

struct thread_slots {
    struct slot_array *_Atomic newest;
};

DEFINE_PART(thread, thread_slots, slots_of);

_Atomic uint64_t slots_lost;
static int group_count;
static THREAD_LOCAL uint64_t *volatile own_slots[MOST_GROUPS];

int slots_open_group(const struct survey *survey)
{
    uint64_t *unread =
        group_count < MOST_GROUPS ? sys_map(survey->site_count * sizeof *unread) : NULL;
    if (!unread)
        return -1;
    groups[group_count] = (struct group){survey, survey->site_count, unread};
    return group_count++;
}

void slots_close_group(int group)
{
    groups[group].survey = NULL;
    sys_unmap(groups[group].unread, groups[group].count * sizeof(uint64_t));
}

int32_t slots_thread_offset(int group)
{
    return (int32_t)((uintptr_t)&own_slots[group] - arch_thread_pointer());
}

static size_t size_for(uint32_t count)
{
    return sizeof(struct slot_array) + 2 * sizeof(uint64_t) * count;
}

/* If a signal handler gets here too, the thread has two arrays, and both are read. */
IN_HOOK uint64_t *slots_provide(uintptr_t stub)
{
    int group = (stub_slot_array(stub) - slots_thread_offset(0)) / (int)sizeof own_slots[0];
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

void slots_leave(void)
{
    for (int group = 0; group < group_count; group++)
        own_slots[group] = NULL;
}

static void harvest_array(struct thread *thread, struct slot_array *array, slots_taker *take)
{
    const struct survey *survey = groups[array->group].survey;
    const volatile uint64_t *counts = array->slots;
    uint64_t *collected = array->slots + array->count;
    for (uint32_t i = 0, end = survey ? array->count : 0; i < end; i++) {
        uint64_t count = counts[i];
        if (!count || count == collected[i])
            continue;
        const struct call_site *site = &survey->sites[i];
        take(thread, survey->address + site->end - 1,
             survey->address + survey->functions[site->callee].start, count - collected[i]);
        collected[i] = count;
    }
}

void slots_harvest(slots_taker *take)
{
    THREADS_EACH (thread) {
        const struct thread_account *account = &thread->account;
        if (account->observed && (account->used_ns || account->gone))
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
