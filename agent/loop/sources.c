/* Lists the sources, and puts a question to all of them. Host threads and sender. */
#include "agent/loop/sources.h"

#include "agent/sources/counts/calls.h"
#include "agent/sources/counts/lines.h"
#include "agent/sources/cpu/cpu.h"
#include "agent/sources/heap/heap.h"
#include "agent/sources/jit/jit.h"
#include "agent/sources/kernel/kernel.h"
#include "agent/sources/latency/latency.h"
#include "agent/sources/patches/patches.h"
#include "agent/sources/resident/resident.h"
#include "agent/sources/titles.h"
#include "agent/sources/unfollowed.h"
#include "agent/sources/wall/queue.h"
#include "agent/sources/wall/wall.h"

const struct source *const sources[] = {
    &patches_source, &cpu_source,      &queue_source, &wall_source,   &calls_source,
    &lines_source,   &latency_source,  &jit_source,   &titles_source, &unfollowed_source,
    &kernel_source,  &resident_source, &heap_source,  NULL,
};

bool sources_start(int64_t process_ns)
{
    for (const struct source *const *each = sources; *each; each++)
        if ((*each)->start && !(*each)->start(process_ns))
            return false;
    return true;
}

const struct source *sources_find_by_order(uint32_t operation)
{
    for (const struct source *const *each = sources; *each; each++)
        if (operation < WIRE_OP_LIMIT && (*each)->orders >> operation & 1)
            return *each;
    return NULL;
}

static int64_t next_look_of(const struct source *source)
{
    return source->next_look ? source->next_look() : NO_LOOK;
}

int64_t sources_next_look(void)
{
    int64_t earliest = NO_LOOK;
    for (const struct source *const *each = sources; *each; each++) {
        int64_t next = next_look_of(*each);
        earliest = LESSER(earliest, next);
    }
    return earliest;
}

void sources_look_if_due(int64_t now)
{
    for (const struct source *const *each = sources; *each; each++)
        if (now >= next_look_of(*each))
            (*each)->look();
}

bool sources_may_sleep(struct sleep_limits *limits)
{
    for (const struct source *const *each = sources; *each; each++)
        if ((*each)->may_sleep && !(*each)->may_sleep(limits))
            return false;
    return true;
}

bool sources_follow_libraries(void)
{
    for (const struct source *const *each = sources; *each; each++)
        if ((*each)->follows_libraries && (*each)->follows_libraries())
            return true;
    return false;
}

bool sources_library_loaded(void)
{
    bool waits = false;
    for (const struct source *const *each = sources; *each; each++)
        waits |= (*each)->library_loaded && (*each)->library_loaded();
    return waits;
}

void sources_module_unloaded(struct module *module)
{
    SOURCES_CALL(module_unloaded, (module));
}

void sources_thread_unmapped(struct thread *thread)
{
    SOURCES_CALL(thread_unmapped, (thread));
}
