/* Acts on what host threads ask. Runs in the sender. */
#include "agent/send/requests.h"

#include "agent/collect/harvest.h"
#include "agent/count/gmon.h"
#include "agent/modules/modules.h"
#include "agent/send/actions.h"
#include "agent/send/backlog.h"
#include "agent/send/batch.h"
#include "agent/send/credentials.h"
#include "agent/send/link.h"
#include "agent/send/mailbox.h"
#include "agent/send/spool.h"
#include "agent/send/start.h"

/* How long a host thread is kept waiting for a daemon that is slow or stopped. */
enum {
    QUEUE_PATIENCE_NS = 100 * NS_PER_MS,
    GREETING_PATIENCE_NS = 400 * NS_PER_MS,
    HANDOVER_PATIENCE_NS = 700 * NS_PER_MS,
    FLUSH_PATIENCE_NS = 2000 * NS_PER_MS,
    UNFINISHED = 1,
};

static int begin_unload(uintptr_t address)
{
    actions.unloading++;
    actions.unload_began_ns = sys_now();
    modules_find(address);
    return 0;
}

static int end_unload(void)
{
    harvest(SETTLE_ROUTINE);
    actions.unloading -= actions.unloading > 0;
    return 0;
}

static int begin(struct request *request)
{
    switch (request->kind) {
    case REQUEST_FLUSH:
        actions_cut(SETTLE_ASKED, 0);
        request->batch = backlog.sealed;
        link_connect(true);
        link_ask_for_receipt();
        return UNFINISHED;
    case REQUEST_STOP:
    case REQUEST_HANDOVER:
        actions.stopping |= request->kind == REQUEST_STOP;
        if (!request->value)
            modules_scan();
        actions_cut(request->value ? SETTLE_FINAL : SETTLE_ASKED, (uint32_t)request->value);
        return UNFINISHED;
    case REQUEST_DETACH:
        actions_detach((const char *)request->value);
        return UNFINISHED;
    case REQUEST_NOTE:
        batch_add_note((const char *)request->value);
        return 0;
    case REQUEST_PAUSE:
        actions_pause(request->value);
        return 0;
    case REQUEST_START:
        return UNFINISHED;
    case REQUEST_UNLOAD_BEGIN:
        return begin_unload(request->value);
    case REQUEST_UNLOAD_END:
        return end_unload();
    case REQUEST_CREDENTIALS:
        return credentials_adopt((const struct credentials *)request->value) ? 0 : -EPERM;
    case REQUEST_GMON:
        harvest(SETTLE_ROUTINE);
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
    return waited < FLUSH_PATIENCE_NS ? UNFINISHED : -ETIMEDOUT;
}

/* The daemon need not have read it: what is in the socket outlives this process. */
static int write_everything(enum link_haste haste, int64_t waited)
{
    link_set_haste(haste);

    /* If the daemon was replaced, the first write is what shows that. */
    int result = 0;
    for (int attempt = 0; attempt < 2 && result == 0; attempt++) {
        result = link_connect(true);
        link_write();
        if (link_is_up())
            break;
    }
    if (link_is_up())
        result = link_is_drained() ? 0 : waited < HANDOVER_PATIENCE_NS ? UNFINISHED : -ETIMEDOUT;
    else
        result = result == -EAGAIN && waited < QUEUE_PATIENCE_NS ? UNFINISHED : -ENOTCONN;
    return result;
}

/* Only a daemon that greets can be sent files. One that has not is written to all the same, in case
 * the spool fails; the batches' numbers keep it from counting anything twice. */
static int continue_handover(struct request *request, int64_t waited)
{
    bool leaving =
        request->kind != REQUEST_HANDOVER ? request->kind == REQUEST_DETACH : request->value != 0;

    /* The stream's last batch must say how it ends, even if a tick has sealed one meanwhile. */
    if (leaving && request->kind == REQUEST_HANDOVER && request->batch &&
        request->batch != backlog.sealed)
        actions_cut(SETTLE_FINAL, (uint32_t)request->value);
    request->batch = backlog.sealed;

    int result = write_everything(leaving ? LINK_LEAVING : LINK_PATIENT, waited);
    if (result == UNFINISHED && spool_is_in_use()) {
        write_everything(LINK_LAST_CALL, waited);
        result = -ETIMEDOUT;
    } else if (result == UNFINISHED && waited >= GREETING_PATIENCE_NS) {
        result = write_everything(LINK_LAST_CALL, waited) == UNFINISHED ? UNFINISHED : -ETIMEDOUT;
    }
    if (result < 0 && leaving)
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
    if (request->kind == REQUEST_START)
        return start_finish(waited) ? 0 : UNFINISHED;
    return request->kind == REQUEST_FLUSH ? continue_flush(request, waited)
                                          : continue_handover(request, waited);
}

bool requests_serve(void)
{
    bool waiting = false;
    link_set_haste(LINK_PATIENT);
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
