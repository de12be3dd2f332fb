/* Enters a request's functions in its runs, and takes them out again. */
#include "daemon/commands/lease.h"

#include "daemon/runs/counted.h"
#include "daemon/runs/timed.h"

static uint32_t renew(const struct lease *lease, struct run *run)
{
    return (lease->code == WIRE_OP_COUNT ? counted_renew : timed_renew)(run);
}

bool lease_take(struct lease *lease, struct request *request, const struct target *target,
                struct operation operation, struct error *error)
{
    struct run_lease taken = {lease, operation.code, target->pid,
                              operation.text ? operation.text : ""};
    lease->code = operation.code;
    ARRAY_EACH (id, &target->runs) {
        struct run *run = run_with_id(request->runs, *id);
        if (!run)
            continue;
        if (!ARRAY_PUSH(&lease->runs, *id) || !ARRAY_PUSH(&run->leases, taken))
            return error_no_memory(error);
        /* What is stored lacks the lease, so if this daemon dies the next one ends it. */
        renew(lease, run);
        outbox_commit_within(request->runs->outbox, 0);
        if (!target_order_run(target, run, &request->order, operation, 0))
            return error_no_memory(error);
    }
    return true;
}

static void leave_run(const struct lease *lease, struct run *run)
{
    size_t kept = 0;
    ARRAY_EACH (held, &run->leases)
        if (held->holder != lease)
            run->leases.items[kept++] = *held;
    run->leases.count = kept;
}

void lease_release_run(const struct lease *lease, struct run *run, struct order *order)
{
    leave_run(lease, run);
    target_order_run(&(struct target){0}, run, order, (struct operation){.code = lease->code},
                     renew(lease, run));
}

void lease_release(struct lease *lease, struct runs *runs, struct order *order)
{
    ARRAY_EACH (id, &lease->runs) {
        struct run *run = run_with_id(runs, *id);
        if (run)
            lease_release_run(lease, run, order);
    }
    ARRAY_FREE(&lease->runs);
}

void lease_drop(struct lease *lease, struct runs *runs)
{
    ARRAY_EACH (id, &lease->runs) {
        struct run *run = run_with_id(runs, *id);
        if (run)
            leave_run(lease, run);
    }
    ARRAY_FREE(&lease->runs);
}
