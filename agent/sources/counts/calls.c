/* Reports the calls in the arc tables, and takes the orders that switch counting. Runs in the
 * sender, but for `start`. */
#include "agent/sources/counts/calls.h"

#include <stdatomic.h>

#include "agent/base/text.h"
#include "agent/gmon/gmon_out.h"
#include "agent/modules/modules.h"
#include "agent/patch/slots.h"
#include "agent/sources/counts/arc_table.h"
#include "agent/sources/counts/switch.h"
#include "agent/unwind/return_stubs.h"
#include "agent/unwind/stub_map.h"

/* The daemon has said what to count, which overrides GPROFD_COUNT. */
static bool has_had_order;

static bool start(int64_t process_ns)
{
    (void)process_ns;
    has_had_order = false;
    coverage_start();
    return true;
}

static void thread_start(struct thread *thread)
{
    (void)thread;
    arc_tables_leave();
    slots_leave();
}

static void after_fork(void)
{
    arcs_lost = slots_lost = 0;
    thread_start(NULL);
}

/* A forked child counts what its parent did. */
static void sender_start(bool is_own_thread)
{
    (void)is_own_thread;
    if (settings[SETTING_COUNT])
        coverage_renew();
}

static void note_nothing_counted(enum obstacle obstacle)
{
    char note[256];
    struct text text = TEXT_IN(note);
    text_add(&text, "--count patched no function of the program, since for each ");
    text_add(&text, obstacle_text(obstacle));
    batch_add_note(note);
}

static void launch(void)
{
    if (!settings_at_launch[SETTING_COUNT] || has_had_order)
        return;
    long result = counting_usual();
    if (result == -ENOENT && counting_coverage().obstacle)
        note_nothing_counted(counting_coverage().obstacle);
    else if (result == -EACCES || result == -EPERM)
        batch_add_note("--count did nothing, since " WRITING_FORBIDDEN_TEXT);
    else if (result == -ENOTSUP)
        batch_add_note("--count needs x86-64 and Linux 4.16: build with -pg");
    else if (result < 0 && result != -ENOENT)
        batch_add_note("--count did nothing, since the program's code could not be changed");
}

static void tick(void)
{
    counting_catch_up(true);
}

static bool library_loaded(void)
{
    return counting_catch_up(false);
}

static void describe_answer(struct wire_done *answer)
{
    answer->skipped = counting_coverage().skipped;
    answer->obstacle = counting_coverage().obstacle;
}

static long take_order(const struct wire_control *order, const void *tail, size_t tail_size)
{
    has_had_order = true;
    if (order->operation == WIRE_OP_COUNT_ONLY)
        return counting_only(tail, tail_size / (2 * sizeof(uint64_t)));
    return order->value ? counting_usual() : counting_none(tail_size != 0);
}

static void take_arc(struct thread *thread, uintptr_t caller, uintptr_t callee, uint64_t count)
{
    uintptr_t patched = stub_map_original(callee);
    callee = patched ? patched : callee;
    if (is_return_stub(caller + 1))
        caller = real_return_address(caller + 1) - 1;

    /* Even while paused, the daemon must learn that the module's hook works. */
    struct module *module = modules_find(callee);
    if (module && !counting_has_patched(module) &&
        !(module->wire.flags & (WIRE_MODULE_HOOKED | WIRE_MODULE_PATCHABLE))) {
        module->wire.flags |= WIRE_MODULE_HOOKED;
        module->sent = false;
    }
    if (settings[SETTING_PAUSED])
        return;
    if (module) {
        uint64_t from = module_address(modules_find(caller), caller);
        batch_add_arc(thread, from, module_address(module, callee), count);
        gmon_add_arc(from, module_address(module, callee), count);
    } else {
        batch_add_losses(0, count);
    }
}

static void harvest(enum harvest_kind kind)
{
    arc_tables_harvest(ARC_OF_CALL, take_arc);
    slots_harvest(take_arc);
    uint64_t lost = atomic_exchange(&arcs_lost, 0) + atomic_exchange(&slots_lost, 0);
    if (!settings[SETTING_PAUSED])
        batch_add_losses(0, lost);
    if (kind != HARVEST_ROUTINE && counting_has_been_on())
        batch_keep();
}

static void thread_gone(struct thread *thread)
{
    arc_tables_recycle(thread);
    slots_free(thread);
}

static void thread_unmapped(struct thread *thread)
{
    arc_tables_free_inherited(thread);
    slots_free(thread);
}

const struct source calls_source = {
    .start = start,
    .after_fork = after_fork,
    .thread_start = thread_start,
    .sender_start = sender_start,
    .launch = launch,
    .stop = counting_forget,
    .harvest = harvest,
    .tick = tick,
    .thread_gone = thread_gone,
    .thread_unmapped = thread_unmapped,
    .follows_libraries = counting_follows_libraries,
    .library_loaded = library_loaded,
    .module_unloaded = counting_forget_module,
    .orders = 1 << WIRE_OP_COUNT | 1 << WIRE_OP_COUNT_ONLY,
    .take_order = take_order,
    .describe_answer = describe_answer,
};
