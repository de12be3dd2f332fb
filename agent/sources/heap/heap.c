/* Switches heap sampling, and decides when all that is held is stated anew. Runs in the sender, but
 * for `start` and `after_fork`. */
#include "agent/sources/heap/heap.h"

#include <stdatomic.h>
#include <time.h>

#include "agent/batch/backlog.h"
#include "agent/modules/modules.h"
#include "agent/patch/relays.h"
#include "agent/sources/heap/allocators.h"
#include "agent/sources/heap/blocks.h"
#include "agent/sources/heap/report.h"
#include "agent/sources/heap/sampling.h"
#include "agent/sources/resident/resident.h"
#include "common/code/obstacle.h"

enum { HARVESTS_PER_SWEEP = 8 };

static struct {
    bool has_had_order; /* which overrides GPROFD_HEAP */
    bool has_lost_samples;
    unsigned harvests;
    uint64_t connection;        /* on which the latest statement was made */
    struct resident first_size; /* of the process in this watch, or zeros */
    struct resident last_size;  /* as reported in this statement */
} heap;

static uint32_t watches;

static int64_t time_after(int64_t earlier_ns)
{
    int64_t now = sys_clock(CLOCK_REALTIME);
    return GREATER(now, earlier_ns + 1);
}

/* The open batch must have no samples of the heap yet. */
static void begin_statement(void)
{
    struct wire_heap *frame = batch_heap();
    frame->stated_ns = time_after(frame->stated_ns);
    frame->interval = settings[SETTING_HEAP_INTERVAL];
    frame->widest_interval = GREATER(frame->widest_interval, frame->interval);
    frame->flags = WIRE_HEAP_BEGINS;
    frame->resident_change = frame->shared_change = 0;
    heap.last_size = heap.first_size;
    heap.connection = GREATER(backlog.connections, 1);
    batch_keep();
}

static void begin_watch(void)
{
    struct wire_heap *frame = batch_heap();
    frame->widest_interval = 0;
    heap.has_lost_samples = false;
    begin_statement();
    frame->watched_ns = frame->stated_ns;
    sampling_watch = ++watches;
}

static void take_first_size(struct resident size)
{
    heap.first_size = heap.last_size = size;
}

static void after_fork(void)
{
    sampling_watch = 0;
    sampling_after_fork();
    blocks_forget();
    sites_forget();
}

/* A forked child has its parent's hooks, and none of its blocks. */
static bool start(int64_t process_ns)
{
    (void)process_ns;
    bytes_zero(&heap, sizeof heap);
    if (settings[SETTING_HEAP])
        begin_watch();
    return true;
}

static int switch_on(void)
{
    if (settings[SETTING_HEAP])
        return 0;
    if (!blocks_open() || !sites_open())
        return -ENOMEM;
    if (watches) {
        /* A hook may have listed a block as the last watch ended, or a fork may have ended it. */
        allocators_unhook();
        sampling_drop_blocks();
    }
    modules_scan();
    int result = allocators_hook();
    allocators_note_obstacles();
    if (result < 0) {
        allocators_unhook();
        return result;
    }
    settings[SETTING_HEAP] = true;
    begin_watch();
    take_first_size(resident_read());
    return 0;
}

static void stop(void)
{
    if (!settings[SETTING_HEAP])
        return;
    settings[SETTING_HEAP] = false;
    sampling_watch = 0;
    allocators_unhook();
    sampling_drop_blocks();
    report_changes();
    sites_sweep();
}

static void launch(void)
{
    int result = settings_at_launch[SETTING_HEAP] && !heap.has_had_order ? switch_on() : 0;
    if (result == -ENOENT)
        batch_add_note("--heap did nothing, since no allocator could be hooked");
    else if (result == -EACCES || result == -EPERM)
        batch_add_note("--heap did nothing, since " WRITING_FORBIDDEN_TEXT);
    else if (result == -ENOMEM)
        batch_add_note("--heap did nothing, since there was no memory for its tables");
    else if (result < 0)
        batch_add_note("--heap did nothing, since it needs an x86-64 CPU and Linux 4.16 or later");
}

static long take_order(const struct wire_control *order, const void *tail, size_t tail_size)
{
    (void)tail;
    (void)tail_size;
    heap.has_had_order = true;
    if (order->value)
        return switch_on();
    if (settings[SETTING_HEAP]) {
        batch_heap()->flags |= WIRE_HEAP_STOPS;
        batch_keep();
    }
    stop();
    relays_try_to_clear();
    return 0;
}

/* A daemon that is new to this process may have lost what the last one knew. */
static bool is_statement_due(void)
{
    const struct wire_heap *frame = batch_heap();
    return heap.connection < backlog.connections ||
           frame->interval != settings[SETTING_HEAP_INTERVAL] ||
           sys_clock(CLOCK_REALTIME) - frame->stated_ns >
               WIRE_HEAP_STATEMENT_SECONDS * (int64_t)NS_PER_SECOND;
}

static void report_size(void)
{
    struct resident size = batch_resident();
    if (!size.bytes)
        return;
    if (!heap.first_size.bytes)
        take_first_size(size);
    batch_heap()->resident_change += size.bytes - heap.last_size.bytes;
    batch_heap()->shared_change += size.shared_bytes - heap.last_size.shared_bytes;
    heap.last_size = size;
}

static void report_gaps(enum harvest_kind kind)
{
    uint64_t lost = atomic_exchange(&sampling_losses, 0);
    batch_add_losses(lost, 0);
    heap.has_lost_samples |= lost > 0;
    if (kind == HARVEST_ROUTINE && batch_is_empty())
        return;
    allocators_note_obstacles();
    if (heap.has_lost_samples)
        batch_add_note("the table of sampled blocks has been full, so the heap is too low: switch "
                       "--heap off and on again, with a larger --heap-interval");
}

static void harvest(enum harvest_kind kind)
{
    if (!settings[SETTING_HEAP])
        return;
    if (is_statement_due() && backlog_has_room() && batch_seal()) {
        begin_statement();
        report_holdings();
    } else {
        report_changes();
    }
    report_size();
    report_gaps(kind);
    if (++heap.harvests % HARVESTS_PER_SWEEP == 0)
        sites_sweep();
}

static void tick(void)
{
    if (settings[SETTING_HEAP] && !modules_dlclose_began() && allocators_may_be_new())
        allocators_hook();
}

static bool follows_libraries(void)
{
    return settings[SETTING_HEAP];
}

static bool library_loaded(void)
{
    if (settings[SETTING_HEAP] && !modules_dlclose_began())
        modules_scan();
    tick();
    return false;
}

const struct source heap_source = {
    .start = start,
    .after_fork = after_fork,
    .launch = launch,
    .stop = stop,
    .harvest = harvest,
    .tick = tick,
    .thread_gone = sampling_thread_gone,
    .follows_libraries = follows_libraries,
    .library_loaded = library_loaded,
    .module_unloaded = allocators_forget_module,
    .orders = 1 << WIRE_OP_HEAP,
    .take_order = take_order,
};
