/* Plans each upkeep, and acts on its results. */
#include "daemon/archive/retention.h"

void retention_plan_upkeep(struct archive *archive, struct upkeep *upkeep)
{
    *upkeep = (struct upkeep){
        .modules = archive->modules,
        .now_ns = realtime_ns(),
        .retention_ns = archive->settings->retention_ns,
        .max_disk = archive->settings->max_disk,
        .is_shared = archive->settings->system,
        .exact_from_ns = archive->exact_from_ns(archive->context),
        .module_mark = module_store_mark(archive->modules),
    };
    upkeep->may_sweep =
        !archive->outbox.open && agents_list_modules(archive->agents, &upkeep->live_modules);
}

static void forget_expired_runs(struct archive *archive, const struct upkeep *upkeep)
{
    int64_t now = realtime_ns(), retention_ns = upkeep->retention_ns, next_end_ns = FOREVER;
    for (struct run *run = TAILQ_FIRST(&archive->runs->all), *next; run; run = next) {
        next = TAILQ_NEXT(run, link);
        int64_t end_ns = run_end_ns(run);
        bool has_expired = end_ns < now - (run->row.joined ? retention_ns : HOUR) ||
                           (end_ns < upkeep->now_ns && upkeep_emptied(upkeep, run->row.id));
        if (!has_expired || !run_forget(run))
            next_end_ns = earlier(next_end_ns, end_ns);
    }
    if (next_end_ns != FOREVER)
        timer_start_within(&archive->upkeep_timer,
                           later(earlier(retention_ns - (now - next_end_ns), 24 * HOUR),
                                 upkeep_period_ns(retention_ns)));
}

void retention_finish_upkeep(struct archive *archive, struct upkeep *upkeep, bool succeeded)
{
    int64_t period_ns = upkeep_period_ns(upkeep->retention_ns);
    timer_stop(&archive->upkeep_timer);
    if (succeeded)
        archive->oldest_ns = upkeep->oldest_ns;
    archive->is_upkeep_due |= succeeded && upkeep->is_unfinished;
    if (!succeeded || upkeep->next_ns != FOREVER)
        timer_start_within(&archive->upkeep_timer,
                           later(upkeep->next_ns - upkeep->now_ns, period_ns));
    forget_expired_runs(archive, upkeep);
    upkeep_free(upkeep);
}
