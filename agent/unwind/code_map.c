/* Knows which module holds an address, and when that may have changed. Look-ups run in the signal
 * handler or the sender; unwind.h says who calls the rest. */
#include "agent/unwind/code_map.h"

#include <stdatomic.h>

#include "agent/base/sys.h"
#include "agent/unwind/loader.h"
#include "agent/unwind/unwind.h"

enum { MAX_LISTED_MODULES = 2048, LONGEST_WAIT_MS = 100 };

/* A reader may see one half rewritten. Its reads are checked, so that costs only one stack. */
struct listed_module {
    _Atomic uintptr_t start;
    _Atomic uintptr_t end;
    _Atomic uintptr_t eh_frame_hdr;
};

static struct listed_module listed[MAX_LISTED_MODULES];
static _Atomic size_t listed_count;

static _Atomic uint32_t generation = 1; /* odd, so never CODE_MAP_CHANGING */
static _Atomic int unloads, holds;

static bool find_listed(uintptr_t address, uintptr_t *eh_frame_hdr)
{
    for (size_t i = listed_count; i--;) {
        if (address >= listed[i].start && address < listed[i].end) {
            *eh_frame_hdr = listed[i].eh_frame_hdr;
            return true;
        }
    }
    return false;
}

bool code_map_find(uintptr_t address, uintptr_t *eh_frame_hdr)
{
    struct loaded_object found;
    if (loader_find(address, &found)) {
        *eh_frame_hdr = found.eh_frame_hdr;
        return true;
    }
    return find_listed(address, eh_frame_hdr);
}

void unwind_add_module(uintptr_t start, uintptr_t end, const void *eh_frame_hdr)
{
    size_t count = listed_count;
    uintptr_t known;
    if (count == MAX_LISTED_MODULES || code_map_find(start, &known))
        return;
    listed[count].start = start;
    listed[count].end = end;
    listed[count].eh_frame_hdr = (uintptr_t)eh_frame_hdr;
    atomic_compare_exchange_strong(&listed_count, &count, count + 1);
}

void unwind_forget_code(void)
{
    listed_count = 0;
    generation += 2;
}

uint32_t code_map_generation(void)
{
    return unloads > 0 ? CODE_MAP_CHANGING : generation;
}

bool code_map_hold(void)
{
    holds++;
    if (unloads <= 0)
        return true;
    holds--;
    return false;
}

void code_map_release(void)
{
    holds--;
}

void unwind_begin_unload(void)
{
    static const _Atomic uint32_t never;
    unloads++;
    for (int waited = 0; holds > 0 && waited < LONGEST_WAIT_MS; waited++)
        sys_wait(&never, 0, sys_now() + NS_PER_MS);
}

void unwind_end_unload(void)
{
    generation += 2;
    /* A destructor may have forked, and the child has begun again from zero. */
    int running = unloads;
    while (running > 0 && !atomic_compare_exchange_weak(&unloads, &running, running - 1))
        ;
}

void unwind_after_fork(void)
{
    if (unloads > 0)
        generation += 2;
    unloads = 0;
    holds = 0;
}
