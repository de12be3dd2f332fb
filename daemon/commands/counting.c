/* Lends counting to requests, and explains an agent's refusal to count. */
#include "daemon/commands/counting.h"

#include <errno.h>

#include "daemon/daemon.h"

static bool is_counting(const struct run *run)
{
    const struct stream *stream;
    TAILQ_FOREACH (stream, &run->streams, link)
        if (!stream->row.ended && stream->is_counting)
            return true;
    return run->row.settings[WIRE_OP_COUNT - FIRST_SETTING].value;
}

bool count_lease_take(struct count_lease *lease, struct request *request,
                      const struct target *target, const char *functions, struct error *error)
{
    ARRAY_EACH (id, &target->runs) {
        struct run *run = run_with_id(request->daemon, *id);
        if (!run)
            continue;
        if (!ARRAY_PUSH(&lease->runs, *id))
            return error_no_memory(error);
        if (!run->count_leases++)
            run->counts_after_leases = is_counting(run);
        if (run->counts_after_leases)
            continue;
        /* What is stored is "off", so if this daemon dies the next one ends the lease. */
        struct operation on = {WIRE_OP_COUNT, 1, functions};
        if (!run_set(run, WIRE_OP_COUNT, 0, functions ? functions : "") ||
            !target_order_run(target, run, &request->order, on, 0))
            return error_no_memory(error);
        archive_commit_within(&request->daemon->archive, 0);
    }
    return true;
}

void count_lease_release(struct count_lease *lease, struct daemon *daemon, struct order *order)
{
    ARRAY_EACH (id, &lease->runs) {
        struct run *run = run_with_id(daemon, *id);
        if (run && !--run->count_leases && !run->counts_after_leases)
            target_order_run(&(struct target){0}, run, order,
                             (struct operation){.code = WIRE_OP_COUNT},
                             run_set(run, WIRE_OP_COUNT, 0, NULL));
    }
    ARRAY_FREE(&lease->runs);
}

bool counting_check(const struct order_result *result, const char *functions, struct error *error)
{
    if (!result->failed || result->done)
        return true;
    if (result->error == ENOENT && functions)
        return error_set(
            error, ERROR_NOT_FOUND,
            "no function that can be counted matches '%s'. Counting needs a build with "
            "`pkg-config --variable=count_cflags gprof-agent`",
            functions);
    if (result->error == ENOENT)
        return error_set(
            error, ERROR_NOT_FOUND,
            "process %u has no counting to switch. For that, build it with `pkg-config "
            "--variable=count_cflags gprof-agent`; a -pg build always counts",
            result->failed_pid);
    if (result->error == EACCES || result->error == EPERM)
        return error_set(error, ERROR_DENIED,
                         "the system forbids process %u to write to its code (as with "
                         "MemoryDenyWriteExecute or SELinux), so nothing was changed. A -pg build "
                         "counts without that",
                         result->failed_pid);
    if (result->error == ENOTSUP)
        return error_set(error, ERROR_FAILED,
                         "process %u cannot switch counting on this CPU or kernel. A -pg build "
                         "always counts",
                         result->failed_pid);
    return error_set(error, ERROR_FAILED, "process %u could not switch counting: %s",
                     result->failed_pid, strerror(result->error));
}

static bool has_hook(const struct agent *agent)
{
    ARRAY_EACH (module, &agent->modules.modules)
        if (module->flags & WIRE_MODULE_HOOKED)
            return true;
    return false;
}

bool counting_is_built_in(const struct daemon *daemon, const struct target *target)
{
    const struct run *run = run_with_id(daemon, target->runs.items[0]);
    for (const struct stream *stream = run ? TAILQ_FIRST(&run->streams) : NULL; stream;
         stream = TAILQ_NEXT(stream, link))
        if (target_includes(target, stream) && stream->agent && has_hook(stream->agent))
            return true;
    return false;
}
