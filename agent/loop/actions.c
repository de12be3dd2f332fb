/* Changes what is recorded. Runs in the sender. A batch ends at each change, so that its flags and
 * rate hold for the whole of it. Even an empty one is sealed, or it would take on the new ones. */
#include "agent/loop/actions.h"

#include "agent/attach/attachment.h"
#include "agent/attach/binding.h"
#include "agent/link/link.h"
#include "agent/loop/harvest.h"
#include "agent/loop/sources.h"
#include "agent/loop/start.h"
#include "agent/loop/take_back.h"
#include "agent/modules/modules.h"
#include "agent/patch/relays.h"
#include "agent/record/record.h"

enum { DLCLOSE_WAIT_NS = 500 * NS_PER_MS };

struct actions actions;

void actions_end_batch(enum harvest_kind kind, uint32_t flags)
{
    harvest(kind);
    batch_add_flag(flags);
    /* A report must know how long a pause lasted. */
    if (!batch_is_empty() || settings[SETTING_PAUSED])
        batch_seal();
}

int actions_change_setting(enum setting setting, uint64_t value)
{
    if (!settings_accept(setting, &value))
        return -EINVAL;
    if (value == settings[setting])
        return 0;
    bool has_started = !start_is_pending();
    if (has_started) {
        harvest(HARVEST_ASKED);
        SOURCES_CALL(setting_ends, (setting));
        batch_seal();
    }
    settings[setting] = (uint32_t)value;
    if (has_started && setting == SETTING_PAUSED)
        batch_seal(); /* so that the daemon knows at once, whoever asked */
    SOURCES_CALL(setting_changed, (setting));
    return 0;
}

bool actions_should_wait_for_dlclose(void)
{
    return modules_dlclose_began() && sys_now() < modules_dlclose_began() + DLCLOSE_WAIT_NS;
}

enum wire_leftover actions_detach(const char *note)
{
    attach_point.state = ATTACH_LEAVING;
    actions.is_leaving = true;
    if (note)
        batch_add_note(note);
    actions_end_batch(HARVEST_FINAL, WIRE_BATCH_DETACHED);
    link_write();

    /* Samples go on until then, since they show where the threads are. */
    enum wire_leftover leftover = take_back_patches();
    recording_is_over = true;
    if (!modules_dlclose_began())
        binding_undo();
    actions.detached = true;
    SOURCES_CALL(stop, ());
    return leftover;
}

static long give_to_source(const struct source *source, const struct wire_control *order,
                           const void *tail, size_t tail_size)
{
    if (modules_dlclose_began())
        return -EBUSY;
    if (!start_is_pending()) {
        harvest(HARVEST_ROUTINE);
        batch_seal();
    }
    return source->take_order(order, tail, tail_size);
}

static long perform(const struct wire_control *order, struct wire_done *answer)
{
    switch (order->operation) {
    case WIRE_OP_FLUSH:
        actions_end_batch(HARVEST_ASKED, 0);
        return 0;
    case WIRE_OP_DETACH:
        answer->leftover = actions_detach(NULL);
        return 0;
    case WIRE_OP_LIST_MODULES:
        modules_scan();
        MODULES_EACH (module)
            module->withheld = false;
        return 0;
    case WIRE_OP_HOLD:
        start_hold(order->value);
        return 0;
    default:
        for (enum setting setting = 0; order->operation && setting < SETTING_LIMIT; setting++)
            if (setting_rows[setting].order == order->operation)
                return actions_change_setting(setting, order->value);
        return -ENOSYS;
    }
}

bool actions_take_order(const struct wire_control *order, const void *tail, size_t tail_size)
{
    const struct source *source = sources_find_by_order(order->operation);
    bool may_write_to_code = source || order->operation == WIRE_OP_DETACH;
    actions.order_waits = may_write_to_code && actions_should_wait_for_dlclose();
    if (actions.order_waits)
        return false;
    struct wire_done answer = {.request = order->request};
    long result = 0;
    if (!actions.detached)
        result = source ? give_to_source(source, order, tail, tail_size) : perform(order, &answer);
    if (result < 0)
        answer.error = (int32_t)-result;
    else
        answer.value = (uint32_t)result;
    if (source && !order->value)
        answer.leftover = relays_left();
    if (source && source->describe_answer)
        source->describe_answer(&answer);
    link_reply(&answer);
    return true;
}
