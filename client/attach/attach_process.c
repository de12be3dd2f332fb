/* Tries the process's threads in turn, those that would notice least first. */
#include "client/attach/attach_process.h"

#include <sys/syscall.h>

#include "client/attach/filters.h"
#include "client/attach/safe_point.h"
#include "client/base/output.h"
#include "client/trace/stub.h"
#include "client/trace/transfer.h"
#include "lib/base/cleanup.h"
#include "lib/base/quantity.h"

#define REFRESH_NS (SECOND / 20)
#define START_TIMEOUT_NS (10 * SECOND)
#define STOP_TIMEOUT_NS (2 * SECOND)

/* Until then, each part that is done renews the timeout. */
#define LONGEST_LOADING_NS (30 * SECOND)

enum { LONGEST_PAUSE_MICROSECONDS = 100, START_POLL_MICROSECONDS = 500, MOST_DENIALS = 1000 };

/* The longer the search has taken, the longer a thread may wait for a busy lock. */
enum { LOCK_WAIT_DIVISOR = 200 };

/* Between two parts of the loading, the thread gets on with its own work. Time spent in vain is
 * added to LEAST_WORK_NS, since a safe moment that was hard to find must be made the most of. */
enum { REST_MICROSECONDS = 1000 };
#define LEAST_WORK_NS (MILLISECOND / 4)

enum preference {
    WAITS,       /* and afterwards for just the time that was left */
    WAITS_AGAIN, /* its timeout begins again */
    RUNS,
    TRANSFERS, /* it may have to be helped to finish */
    NOT_TO_BE_STOPPED,
};

/* A blocked thread that was not at a safe point. Stopping it again would only restart its wait. */
struct rejected {
    pid_t tid;
    uintptr_t pc;
    uint64_t arguments[6];
};

struct search {
    struct loading loading;
    struct unsafe_code unsafe;
    int64_t timeout_ns;
    unsigned denials; /* in a row */
    size_t latest;    /* the position of the thread that was tried last */
    bool goes_on;     /* with that one, since it has done a part */
    ARRAY(struct rejected) rejected;
};

static bool restarts_timeout(const struct system_call *call)
{
#ifdef SYS_epoll_wait
    if (call->number == SYS_epoll_wait)
        return (int)call->arguments[3] > 0;
#endif
    return call->number == SYS_epoll_pwait || call->number == SYS_rt_sigtimedwait ||
           call->number == SYS_semtimedop || call->number == SYS_io_getevents;
}

static bool was_rejected(const struct search *search, const struct rejected *place)
{
    ARRAY_EACH (known, &search->rejected)
        if (known->tid == place->tid && known->pc == place->pc &&
            !memcmp(known->arguments, place->arguments, sizeof place->arguments))
            return true;
    return false;
}

static enum preference look_at(const struct search *search, pid_t tid, struct rejected *place)
{
    const struct target *target = search->loading.target;
    struct system_call call = process_blocked_call(&target->process, tid, &place->pc);
    place->tid = tid;
    memcpy(place->arguments, call.arguments, sizeof call.arguments);
    if (!call.was_waiting)
        return RUNS;
    if (!safe_point_allows_call(&call) || was_rejected(search, place) ||
        place->pc - target->glibc.stub < stub_size())
        return NOT_TO_BE_STOPPED;
    return transfer_may_be_cut(&call) ? TRANSFERS : restarts_timeout(&call) ? WAITS_AGAIN : WAITS;
}

static enum load_result try_thread(struct search *search, const struct process_thread *thread,
                                   const struct rejected *place, struct error *error)
{
    struct loading *loading = &search->loading;
    struct target *target = loading->target;
    struct tracee tracee = {.process = &target->process, .image = &target->image};
    int failure = tracee_stop(&tracee, thread->tid, monotonic_ns() + STOP_TIMEOUT_NS);
    /* A thread that is exiting is refused too. */
    search->denials = failure == EPERM ? search->denials + 1 : 0;
    if (failure == ETIMEDOUT || search->denials == MOST_DENIALS) {
        process_list_threads(&target->process);
        target_refuse_tracing(target, failure, error);
        return LOAD_FAILED;
    }
    if (failure)
        return LOAD_LATER;
    filters_avoid_restart(target, &tracee);
    if (transfer_finish(&tracee, target->glibc.stub)) {
        loading->obstacle = "a long read or write";
        return LOAD_LATER;
    }
    const char *obstacle = safe_point_obstacle(&search->unsafe, &tracee, thread->inner_tid);
    if (!obstacle)
        return load_agent(loading, &tracee, thread, error);
    tracee_release(&tracee);
    loading->obstacle = obstacle;
    if (place->pc && tracee.call.was_waiting)
        (void)ARRAY_PUSH(&search->rejected, *place);
    return LOAD_LATER;
}

/* The first try is of the most preferred thread. After a try in vain they take turns. */
static enum load_result try_next(struct search *search, size_t turn, struct error *error)
{
    const struct process *process = &search->loading.target->process;
    enum preference best = NOT_TO_BE_STOPPED;
    struct process_thread chosen = {0};
    struct rejected place, chosen_place;
    size_t first = search->goes_on ? search->latest : turn;
    bool takes_any = turn || search->goes_on;
    for (size_t i = 0; i < process->threads.count && best != WAITS && !(takes_any && chosen.tid);
         i++) {
        size_t position = (first + i) % process->threads.count;
        const struct process_thread *thread = &process->threads.items[position];
        enum preference preference =
            thread->is_agents ? NOT_TO_BE_STOPPED : look_at(search, thread->tid, &place);
        if (preference < best) {
            best = preference;
            chosen = *thread;
            chosen_place = place;
            search->latest = position;
        }
    }
    /* Looking at all the others may have kept it off its CPU. */
    if (best == RUNS && !takes_any && process->threads.count > 1)
        usleep(LONGEST_PAUSE_MICROSECONDS);
    return chosen.tid ? try_thread(search, &chosen, &chosen_place, error) : LOAD_LATER;
}

static bool survey(struct search *search, struct error *error)
{
    struct target *target = search->loading.target;
    unsafe_code_free(&search->unsafe);
    if (!unsafe_code_find(&search->unsafe, &target->glibc, &target->image))
        return error_no_memory(error);
    search->loading.has_own_malloc = search->unsafe.allocators.count;
    return true;
}

static bool search_for_moment(void *context, struct error *error)
{
    struct search *search = context;
    struct target *target = search->loading.target;
    int64_t began = monotonic_ns(), surveyed = began;
    if (!survey(search, error))
        return false;
    int64_t deadline = began + search->timeout_ns;
    for (size_t turn = 0; monotonic_ns() < deadline && tracer_is_awaited();) {
        int64_t tried = monotonic_ns();
        search->loading.lock_wait_ns = MILLISECOND + (tried - began) / LOCK_WAIT_DIVISOR;
        enum load_result result = try_next(search, turn, error);
        if (result == LOAD_DONE || result == LOAD_FAILED)
            return result == LOAD_DONE;
        search->goes_on = result == LOAD_PARTLY;
        if (search->goes_on) {
            usleep(REST_MICROSECONDS);
            if (tried - began < LONGEST_LOADING_NS)
                deadline = monotonic_ns() + search->timeout_ns;
        } else {
            usleep((useconds_t)(monotonic_ns() % LONGEST_PAUSE_MICROSECONDS));
            search->loading.work_ns += monotonic_ns() - tried;
            turn++;
        }
        if (monotonic_ns() - surveyed < REFRESH_NS)
            continue;
        if (!target_refresh(target, error) || !survey(search, error))
            return false;
        surveyed = monotonic_ns();
    }
    return target_refuse(target, error, ERROR_FAILED,
                         "there was no safe moment in %s. Its threads were always in %s. Try "
                         "again, or restart it under gprofctl run",
                         duration_format(search->timeout_ns).text, search->loading.obstacle);
}

static bool may_write(const struct process *process, size_t size)
{
    AUTO_BUFFER struct buffer limits = {0};
    process_read_file(process->directory, &limits, "limits");
    char *end;
    const char *limit = process_field(&limits, "\nMax file size");
    return strtoull(limit, &end, 10) >= size || end == limit;
}

/* One that has ended or execed by now has reported what it did. */
static bool wait_until_recording(const struct target *target, struct error *error)
{
    int64_t deadline = monotonic_ns() + START_TIMEOUT_NS;
    uint32_t state;
    while ((state = target_read_state(target)) == ATTACH_STARTING && monotonic_ns() < deadline)
        usleep(START_POLL_MICROSECONDS);
    if (state == ATTACH_STARTING)
        output_message("process %d has the agent, but is not recording yet. Is it stopped?",
                       (int)target->process.pid);
    return state == ATTACH_STARTING || state == ATTACH_RECORDING || state == ATTACH_LOADING ||
           target_refuse(target, error, ERROR_FAILED,
                         "its agent could not reach the daemon, and has left again. A sandbox may "
                         "forbid it Unix sockets, or it may have no descriptor to spare");
}

bool attach_process(struct target *target, const struct start_settings *settings,
                    int64_t timeout_ns, struct error *error)
{
    struct search search = {.timeout_ns = timeout_ns};
    search.loading = (struct loading){
        .target = target,
        .work_ns = LEAST_WORK_NS,
        .settings = settings,
        .needs_copy = !process_shares_file(&target->process, settings->agent->path),
        .may_copy = may_write(&target->process, settings->agent->copy.size),
        .obstacle = "calls that must not be interrupted, such as waits for a lock"};
    return tracer_run(search_for_moment, &search, &target->point, sizeof target->point, error) &&
           wait_until_recording(target, error);
}
