/* Changes what is recorded. Runs in the sender. A batch ends at each change, so that its flags and
 * rate hold for the whole of it. */
#include "agent/send/actions.h"

#include "agent/collect/harvest.h"
#include "agent/collect/wall.h"
#include "agent/count/switch.h"
#include "agent/mode.h"
#include "agent/sample/sampler.h"
#include "agent/send/link.h"
#include "agent/send/start.h"

enum { LONGEST_WAIT_NS = 500 * NS_PER_MS };

struct actions actions;
struct mode mode;

void actions_start(void)
{
    bytes_zero(&actions, sizeof actions);
    sampler_hz = mode.paused ? 0 : mode.rate_hz;
}

void actions_cut(enum settling settling, uint32_t flags)
{
    harvest(settling);
    batch_add_flag(flags);
    /* A report must know how long these modes held, even if nothing happened. */
    if (!batch_is_empty() || mode.paused || counting_has_been_on())
        batch_seal();
}

/* Even an empty stretch is sealed, or it would take on the next one's mode. */
static void end_mode(enum settling settling)
{
    if (start_is_pending())
        return;
    harvest(settling);
    batch_seal();
}

static void retune(void)
{
    sampler_hz = mode.paused ? 0 : mode.rate_hz;
    THREADS_EACH (thread)
        if (!thread->account.replaced)
            sampler_tune(thread);
}

void actions_pause(bool paused)
{
    if (paused == mode.paused)
        return;
    end_mode(SETTLE_ASKED);
    mode.paused = paused;
    if (!start_is_pending())
        batch_seal(); /* so that the daemon knows at once, whoever asked */
    wall_begin();
    retune();
}

static int set_rate(uint32_t hz)
{
    if (hz < WIRE_MIN_RATE || hz > WIRE_MAX_RATE)
        return -EINVAL;
    if (hz != mode.rate_hz) {
        end_mode(SETTLE_ASKED);
        mode.rate_hz = hz;
        retune();
    }
    return 0;
}

static void end_wall_mode(void)
{
    harvest(SETTLE_ROUTINE);
    THREADS_EACH (thread) {
        wall_report(thread, true);
        wall_close(thread);
    }
    batch_seal();
}

static void set_wall(bool on)
{
    if (on == mode.wall)
        return;
    if (!start_is_pending())
        end_wall_mode();
    mode.wall = on;
    wall_begin();
}

static long set_counting(const struct wire_control *control, const void *tail, size_t tail_size)
{
    end_mode(SETTLE_ROUTINE);
    start_forgo_counting();
    if (control->operation == WIRE_OP_COUNT_ONLY)
        return counting_only(tail, tail_size / (2 * sizeof(uint64_t)));
    return control->value ? counting_all() : counting_none();
}

void actions_detach(const char *note)
{
    if (note)
        batch_add_note(note);
    actions_cut(SETTLE_FINAL, WIRE_BATCH_DETACHED);
    sampler_hz = 0;
    arcs_closed = true;
    actions.detached = true;
    if (mode.counting && !actions.unloading)
        counting_none();

    /* A thread that is starting may yet arm its timer. */
    for (int64_t deadline = sys_now() + LONGEST_WAIT_NS; threads_starting && sys_now() < deadline;)
        sys_nap();
    THREADS_EACH (thread)
        sampler_remove(thread);
}

static bool writes_to_code(uint32_t operation)
{
    return operation == WIRE_OP_COUNT || operation == WIRE_OP_COUNT_ONLY ||
           (operation == WIRE_OP_DETACH && mode.counting);
}

static long perform(const struct wire_control *control, const void *tail, size_t tail_size)
{
    switch (control->operation) {
    case WIRE_OP_FLUSH:
        actions_cut(SETTLE_ASKED, 0);
        return 0;
    case WIRE_OP_PAUSE:
        actions_pause(control->value);
        return 0;
    case WIRE_OP_RATE:
        return set_rate(control->value);
    case WIRE_OP_WALL:
        set_wall(control->value);
        return 0;
    case WIRE_OP_COUNT:
    case WIRE_OP_COUNT_ONLY:
        return actions.unloading ? -EBUSY : set_counting(control, tail, tail_size);
    case WIRE_OP_DETACH:
        actions_detach(NULL);
        return 0;
    case WIRE_OP_HOLD:
        start_hold(control->value);
        return 0;
    default:
        return -ENOSYS;
    }
}

bool actions_obey(const struct wire_control *control, const void *tail, size_t tail_size)
{
    actions.control_waits = writes_to_code(control->operation) && actions.unloading &&
                            sys_now() < actions.unload_began_ns + LONGEST_WAIT_NS;
    if (actions.control_waits)
        return false;
    long result = actions.detached ? 0 : perform(control, tail, tail_size);
    link_reply(&(struct wire_done){control->request, result < 0 ? (int32_t)-result : 0,
                                   result < 0 ? 0 : (uint32_t)result});
    return true;
}
