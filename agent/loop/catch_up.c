/* Finds the threads and modules that an attach has come upon, and discards their past. Runs in the
 * sender. */
#include "agent/loop/catch_up.h"

#include "agent/attach/attachment.h"
#include "agent/base/tally.h"
#include "agent/loop/actions.h"
#include "agent/loop/harvest.h"
#include "agent/loop/sources.h"
#include "agent/modules/modules.h"
#include "agent/record/tasks.h"
#include "agent/signal/handlers.h"

static void take_in_modules(void)
{
    modules_open_inherited();
    VECTOR_EACH (struct attach_file, file, &attachment.files) {
        struct module *module = modules_find(file->header);
        if (!module || module->header != file->header || module->file >= 0)
            continue;
        module->wire.device = file->device;
        module->wire.inode = file->inode;
        module->wire.file_size = file->file_size;
        module->wire.modified_ns = file->modified_ns;
    }
}

/* A record from an earlier stream stays, since its thread may still point to it. Its id may have
 * passed to another thread meanwhile, which makes it like one that a scan found. */
static bool renew(struct thread *thread, int64_t now)
{
    if (thread->account.replaced || sys_clock(thread_clock(thread->tid)) == -EINVAL) {
        SOURCES_CALL(thread_gone, (thread));
        thread_release(thread);
        return false;
    }
    if (thread->account.seen) {
        bytes_zero(&thread->account, sizeof thread->account);
        thread->found_by_scan = true;
        thread->started_ns = now;
    }
    return true;
}

static void take_in_threads(void)
{
    struct tally known = {0};
    int64_t now = sys_now();
    THREADS_EACH (thread)
        if (renew(thread, now))
            tally_get(&known, &(uint64_t){(uint64_t)thread->tid}, 1, SIZE_MAX);
    VECTOR_EACH (int32_t, tid, &attachment.threads)
        if (!tally_get(&known, &(uint64_t){(uint64_t)*tid}, 1, 0))
            tasks_adopt(*tid);
    tally_free(&known);
}

void catch_up_with_host(void)
{
    if (!attachment.is_behind)
        return;
    handlers_review();
    take_in_modules();
    take_in_threads();
    if (attachment.lacks_wrappers)
        batch_add_note("the system forbids changing how this process calls libc, so its new "
                       "threads are found late, and its last moments may be missing");

    /* While paused, this only brings every clock and count up to now. */
    harvest(HARVEST_ROUTINE);
    actions_change_setting(SETTING_PAUSED, settings_at_launch[SETTING_PAUSED]);
    attachment_forget_request();
}
