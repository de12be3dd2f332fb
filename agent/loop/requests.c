/* Acts on what host threads ask. Runs in the sender. */
#include "agent/loop/requests.h"

#include "agent/batch/backlog.h"
#include "agent/batch/batch.h"
#include "agent/gmon/gmon_out.h"
#include "agent/link/link.h"
#include "agent/link/spool.h"
#include "agent/loop/actions.h"
#include "agent/loop/harvest.h"
#include "agent/loop/mailbox.h"
#include "agent/loop/sources.h"
#include "agent/loop/start.h"
#include "agent/modules/modules.h"
#include "agent/privileges/credentials.h"

/* How long a host thread is kept waiting for a daemon that is slow or stopped. */
enum {
    QUEUE_WAIT_NS = 100 * NS_PER_MS,
    FIRST_ACK_WAIT_NS = 400 * NS_PER_MS,
    HANDOVER_WAIT_NS = 700 * NS_PER_MS,
    FLUSH_WAIT_NS = 2000 * NS_PER_MS,
    UNFINISHED = 1,
};

/* The receipt for a new batch follows the daemon's word that it has orders to give. */
static int begin_load(struct request *request)
{
    if (!sources_library_loaded() || !link_is_up())
        return 0;
    batch_keep();
    actions_end_batch(HARVEST_ROUTINE, 0);
    request->batch = backlog.sealed;
    link_ask_for_receipt();
    return UNFINISHED;
}

static int continue_load(const struct request *request, int64_t waited)
{
    bool has_receipt = link_has_receipt(request->batch);
    if (has_receipt && !start_is_held())
        return 0;
    if (link_is_up() && waited < (has_receipt ? FLUSH_WAIT_NS : FIRST_ACK_WAIT_NS))
        return UNFINISHED;
    batch_add_note("the daemon was slow to answer, so a new library's first calls may be missing");
    return -ETIMEDOUT;
}

static int begin(struct request *request)
{
    switch (request->kind) {
    case REQUEST_FLUSH:
        actions_end_batch(HARVEST_ASKED, 0);
        request->batch = backlog.sealed;
        link_connect(true);
        link_ask_for_receipt();
        return UNFINISHED;
    case REQUEST_STOP:
    case REQUEST_HANDOVER:
        actions.stopping |= request->kind == REQUEST_STOP;
        if (!request->value)
            modules_scan();
        actions_end_batch(request->value ? HARVEST_FINAL : HARVEST_ASKED, (uint32_t)request->value);
        return UNFINISHED;
    case REQUEST_DETACH:
        actions_detach((const char *)request->value);
        return UNFINISHED;
    case REQUEST_NOTE:
        batch_add_note((const char *)request->value);
        return 0;
    case REQUEST_PAUSE:
        return actions_change_setting(SETTING_PAUSED, request->value);
    case REQUEST_START:
        return UNFINISHED;
    case REQUEST_LOADED:
        return begin_load(request);
    case REQUEST_UNLOAD_BEGIN:
        modules_begin_dlclose(request->value);
        SOURCES_CALL(before_dlclose, ());
        return 0;
    case REQUEST_UNLOAD_END:
        harvest(HARVEST_ROUTINE);
        modules_end_dlclose();
        return 0;
    case REQUEST_CREDENTIALS:
        if (!credentials_adopt((const struct credentials *)request->value))
            return -EPERM;
        SOURCES_CALL(privileges_changed, ());
        return 0;
    case REQUEST_GMON:
        harvest(HARVEST_ROUTINE);
        return gmon_save((const char *)request->value);
    }
    return -ENOSYS;
}

static int continue_flush(const struct request *request, int64_t waited)
{
    if (!link_is_up())
        return -ENOTCONN;
    if (link_has_receipt(request->batch))
        return 0;
    return waited < FLUSH_WAIT_NS ? UNFINISHED : -ETIMEDOUT;
}

/* The daemon need not have read it: what is in the socket outlives this process. */
static int write_everything(enum link_mode mode, int64_t waited)
{
    link_set_mode(mode);

    /* If the daemon was replaced, the first write is what shows that. */
    int result = 0;
    for (int attempt = 0; attempt < 2 && result == 0; attempt++) {
        result = link_connect(true);
        link_write();
        if (link_is_up())
            break;
    }
    if (link_is_up())
        result = link_is_drained() ? 0 : waited < HANDOVER_WAIT_NS ? UNFINISHED : -ETIMEDOUT;
    else
        result = result == -EAGAIN && waited < QUEUE_WAIT_NS ? UNFINISHED : -ENOTCONN;
    return result;
}

/* Only a daemon that has answered can be sent files. One that has not is written to all the same,
 * in case the spool fails; the batches' numbers keep it from counting anything twice. */
static int continue_handover(struct request *request, int64_t waited)
{
    bool is_ending =
        request->kind != REQUEST_HANDOVER ? request->kind == REQUEST_DETACH : request->value != 0;

    /* The stream's last batch must say how it ends, even if a tick has sealed one meanwhile. */
    if (is_ending && request->kind == REQUEST_HANDOVER && request->batch &&
        request->batch != backlog.sealed)
        actions_end_batch(HARVEST_FINAL, (uint32_t)request->value);
    request->batch = backlog.sealed;

    int result = write_everything(is_ending ? LINK_ENDING : LINK_NORMAL, waited);
    if (result == UNFINISHED && spool_is_in_use()) {
        write_everything(LINK_ENDING_NOW, waited);
        result = -ETIMEDOUT;
    } else if (result == UNFINISHED && waited >= FIRST_ACK_WAIT_NS) {
        result = write_everything(LINK_ENDING_NOW, waited) == UNFINISHED ? UNFINISHED : -ETIMEDOUT;
    }
    if (result < 0 && is_ending)
        spool_leave_backlog();
    return result;
}

static int advance(struct request *request)
{
    if (!request->begun) {
        request->begun = true;
        request->batch = 0;
        request->begun_ns = sys_now();
        int result = actions.detached ? -ENOTCONN : begin(request);
        if (result != UNFINISHED)
            return result;
    }
    int64_t waited = sys_now() - request->begun_ns;
    if (request->kind == REQUEST_LOADED)
        return continue_load(request, waited);
    if (request->kind == REQUEST_START)
        return start_finish(waited) ? 0 : UNFINISHED;
    return request->kind == REQUEST_FLUSH ? continue_flush(request, waited)
                                          : continue_handover(request, waited);
}

bool requests_serve(void)
{
    bool waiting = false;
    link_set_mode(LINK_NORMAL);
    for (struct request *request = NULL; (request = mailbox_next(request));) {
        int result = advance(request);
        if (result == UNFINISHED)
            waiting = true;
        else
            mailbox_answer(request, result);
    }
    link_write();
    return waiting;
}

void requests_refuse_if_detached(void)
{
    for (struct request *request = NULL; actions.detached && (request = mailbox_next(request));)
        mailbox_answer(request, -ENOTCONN);
}
