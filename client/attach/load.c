/* The calls that a borrowed thread makes: memory for us, dlopen, and the agent's own two. */
#include "client/attach/load.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/base/installed.h"
#include "client/trace/borrow.h"
#include "lib/base/clock.h"

/* No file can have this name. The loader's attempt to open it is given a copy in a memfd, which
 * works where there is no /proc. */
#define COPY_PATH ATTACH_PATH_PREFIX "/dev/null/" AGENT_FILE_NAME

enum { STACK_SIZE = 256 << 10, MAX_ERRNO = 4095, MAX_MESSAGE_SIZE = 512 };

/* What goes into the process above our stack. After it come the request's arrays and texts. */
struct head {
    struct timespec lock_deadline;
    struct attach_request request;
    char copy_name[sizeof AGENT_FILE_NAME];
    char path[PATH_MAX];
};

struct job {
    struct loading *loading;
    const struct glibc *glibc;
    const struct image *image;
    struct borrow borrow;
    uintptr_t head;
    uintptr_t copy; /* of the agent's file */
    long copy_fd;
    size_t copy_closing; /* the deferred call */
    struct error *error;
};

static uintptr_t add_data(struct buffer *data, uintptr_t base, const void *bytes, size_t size)
{
    buffer_repeat(data, 0, -data->size % sizeof(uintptr_t));
    uintptr_t address = base + data->size;
    buffer_append(data, bytes, size);
    return address;
}

static uintptr_t add_environment(struct buffer *data, uintptr_t base, const struct buffer *texts)
{
    uintptr_t first = add_data(data, base, texts->data, texts->size);
    uintptr_t array = add_data(data, base, "", 0);
    for (size_t at = 0; at < texts->size; at += strlen(texts->data + at) + 1)
        add_data(data, base, &(uintptr_t){first + at}, sizeof(uintptr_t));
    add_data(data, base, &(uintptr_t){0}, sizeof(uintptr_t));
    return array;
}

/* Its size does not depend on `base`. */
static void build_data(struct job *job, struct buffer *data, uintptr_t base)
{
    const struct start_settings *settings = job->loading->settings;
    const struct process *process = &job->loading->target->process;
    struct head head = {.copy_name = AGENT_FILE_NAME, .path = COPY_PATH};
    if (!job->loading->needs_copy)
        snprintf(head.path, sizeof head.path, ATTACH_PATH_PREFIX "%s", settings->agent->path);
    buffer_truncate(data, 0);
    job->head = add_data(data, base, &head, sizeof head);

    struct attach_request request = {.duration_ns = settings->duration_ns,
                                     .thread_count = process->threads.count,
                                     .file_count = settings->route.files.count,
                                     .has_lent_socket = settings->route.has_lent_socket};
    request.environment = (void *)add_environment(data, base, &settings->variables);
    request.files = (void *)add_data(data, base, settings->route.files.items,
                                     settings->route.files.count * sizeof *request.files);
    request.threads = (void *)add_data(data, base, "", 0);
    ARRAY_EACH (thread, &process->threads)
        buffer_append(data, &thread->inner_tid, sizeof *request.threads);
    if (!data->failed)
        memcpy(data->data + offsetof(struct head, request), &request, sizeof request);
    job->copy = base + data->size;
}

static bool has_failed(const struct borrowed_call *call)
{
    return call->result >= (uint64_t)-MAX_ERRNO;
}

static bool fail(const struct job *job, const char *action, const char *reason)
{
    return target_refuse(job->loading->target, job->error, ERROR_FAILED, "it could not %s: %s",
                         action, reason);
}

static bool call(struct job *job, struct borrowed_call *calls, size_t count)
{
    return borrow_call(&job->borrow, calls, count) ||
           (job->borrow.tracee->tid
                ? fail(job, "finish loading the agent", "it has been at it for seconds")
                : target_refuse_tracing(job->loading->target, ESRCH, job->error));
}

static struct borrowed_call store(const struct job *job, const char *label, uintptr_t address,
                                  uint64_t value)
{
    return (struct borrowed_call){.function = stub_address(job->glibc->stub, label),
                                  .arguments = {address, value}};
}

/* The thread may be about to ask what its last call, or its last dlopen, failed of. */
static void keep_errors(struct job *job, uintptr_t errno_address)
{
    uint32_t number = 0;
    uintptr_t text = 0, text_address = errno_address + (uintptr_t)job->glibc->dlerror_distance;
    if (image_load(job->image, &number, errno_address, sizeof number))
        borrow_defer(&job->borrow, store(job, stub_store_int, errno_address, number));
    if (text_address != errno_address && image_load(job->image, &text, text_address, sizeof text)) {
        borrow_defer(&job->borrow, store(job, stub_store_long, text_address, text));
        image_store(job->image, text_address, &(uintptr_t){0}, sizeof text);
    }
}

static bool set_up(struct job *job)
{
    AUTO_BUFFER struct buffer data = {0};
    const struct buffer *copy = &job->loading->settings->agent->copy;
    build_data(job, &data, 0);
    size_t size = STACK_SIZE + data.size + (job->loading->needs_copy ? copy->size : 0);
    struct borrowed_call calls[] = {
        {.function = job->glibc->errno_location},
        {.number = SYS_mmap,
         .arguments = {0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX}},
    };
    if (!call(job, calls, LENGTH_OF(calls)))
        return false;
    if (has_failed(&calls[1]))
        return fail(job, "map memory for us", strerror((int)-calls[1].result));
    borrow_defer(&job->borrow, (struct borrowed_call){.number = SYS_munmap,
                                                      .arguments = {calls[1].result, size}});
    keep_errors(job, calls[0].result);
    job->borrow.stack = calls[1].result + STACK_SIZE;
    build_data(job, &data, job->borrow.stack);
    return (!data.failed && image_store(job->image, job->head, data.data, data.size)) ||
           fail(job, "be written to", strerror(errno));
}

/* The loader then owns the descriptor. */
static bool give_copy_to_loader(void *context, struct system_call *call)
{
    struct job *job = context;
    char path[sizeof COPY_PATH];
    if (call->number != SYS_openat || call->result >= 0 ||
        !image_load(job->image, path, call->arguments[1], sizeof path) ||
        memcmp(path, COPY_PATH, sizeof path) != 0)
        return false;
    borrow_cancel(&job->borrow, job->copy_closing);
    job->borrow.after_system_call = NULL;
    call->result = job->copy_fd;
    return true;
}

/* The thread writes it itself. If we opened its descriptor, it could make that any file. */
static bool make_copy(struct job *job)
{
    const struct buffer *copy = &job->loading->settings->agent->copy;
    struct borrowed_call create = {
        .number = SYS_memfd_create,
        .arguments = {job->head + offsetof(struct head, copy_name), MFD_CLOEXEC}};
    if (!job->loading->may_copy)
        return fail(job, "open the agent's file, nor make a copy", "raise its ulimit -f");
    if (!call(job, &create, 1))
        return false;
    if (has_failed(&create))
        return fail(job, "open the agent's file, nor make a copy", strerror((int)-create.result));
    job->copy_fd = (long)create.result;
    job->copy_closing = borrow_defer(
        &job->borrow, (struct borrowed_call){.number = SYS_close, .arguments = {create.result}});
    struct borrowed_call fill = {.number = SYS_pwrite64,
                                 .arguments = {create.result, job->copy, copy->size}};
    image_store(job->image, job->copy, copy->data, copy->size);
    job->borrow.after_system_call = give_copy_to_loader;
    return call(job, &fill, 1) &&
           (fill.result == copy->size ||
            fail(job, "copy the agent", strerror(has_failed(&fill) ? (int)-fill.result : ENOSPC)));
}

/* A list of calls, some of which hold locks around others. */
struct plan {
    struct borrowed_call calls[BORROW_MOST_CALLS];
    size_t count;
};

static struct borrowed_call *plan_call(struct plan *plan, uintptr_t function, uint64_t first,
                                       uint64_t second)
{
    plan->calls[plan->count] =
        (struct borrowed_call){.function = function, .arguments = {first, second}};
    return &plan->calls[plan->count++];
}

/* Whoever holds a lock of the loader's may be waiting for one that this thread holds, so the wait
 * is short. They are recursive, and so dlopen then takes them at once. */
static struct borrowed_call *plan_lock(struct plan *plan, const struct job *job, uintptr_t lock)
{
    return plan_call(plan, job->glibc->timed_lock, lock,
                     job->head + offsetof(struct head, lock_deadline));
}

/* Nothing that was planned since `lock` is done unless that succeeds. */
static void plan_unlock(struct plan *plan, struct borrowed_call *lock, uintptr_t function)
{
    if (lock)
        lock->guards = (unsigned)(plan_call(plan, function, lock->arguments[0], 0) - lock);
}

static bool carry_out(struct job *job, struct plan *plan)
{
    int64_t ns = realtime_ns() + job->loading->lock_wait_ns;
    struct timespec deadline = {ns / SECOND, ns % SECOND};
    image_store(job->image, job->head + offsetof(struct head, lock_deadline), &deadline,
                sizeof deadline);
    return call(job, plan->calls, plan->count);
}

/* An old glibc has neither threads nor locks until libpthread is loaded. */
static bool has_locks(const struct job *job)
{
    return job->glibc->timed_lock;
}

/* The streams' lock keeps other threads from forking, as a child would find its loader half way
 * through a change. Another allocator is locked by a thread that waits there, and we need it. */
static struct borrowed_call *plan_dlopen(struct plan *plan, const struct job *job)
{
    const struct glibc *glibc = job->glibc;
    struct borrowed_call *load = NULL, *list = NULL, *streams = NULL;
    if (has_locks(job)) {
        load = plan_lock(plan, job, glibc->load_lock);
        list = plan_lock(plan, job, glibc->list_lock);
        plan_unlock(plan, list, glibc->unlock);
    }
    if (has_locks(job) && glibc->lock_streams && !job->loading->has_own_malloc) {
        streams = plan_call(plan, glibc->lock_streams, 0, 0);
        streams->may_give_up = true;
    }
    struct borrowed_call *open = plan_call(
        plan, glibc->dlopen, job->head + offsetof(struct head, path), glibc->dlopen_flags);
    plan_unlock(plan, streams, glibc->unlock_streams);
    if (list)
        list->guards = (unsigned)(plan->calls + plan->count - 1 - list);
    plan_unlock(plan, load, glibc->unlock);
    return open;
}

/* The second call frees the first one's text. */
static bool take_dlerror(struct job *job, char text[MAX_MESSAGE_SIZE])
{
    struct borrowed_call ask = {.function = job->glibc->dlerror};
    snprintf(text, MAX_MESSAGE_SIZE, "dlopen failed");
    if (!ask.function)
        return true;
    if (!call(job, &ask, 1))
        return false;
    if (ask.result && pread(job->image->fd, text, MAX_MESSAGE_SIZE, (off_t)ask.result) > 0)
        text[MAX_MESSAGE_SIZE - 1] = '\0';
    return !ask.result || call(job, &ask, 1);
}

static uintptr_t find_point(const struct job *job, uintptr_t handle)
{
    struct image *image = job->borrow.tracee->image;
    struct link_map link;
    struct dynamic agent;
    Elf64_Sym symbol;
    image_open_window(image, &image->memory, image->block);
    return image_load(image, &link, handle, sizeof link) &&
                   dynamic_read(&agent, &image->memory, link.l_addr, (uintptr_t)link.l_ld) &&
                   dynamic_find(&agent, ATTACH_POINT_NAME, &symbol)
               ? link.l_addr + symbol.st_value
               : 0;
}

static enum load_result open_library(struct job *job)
{
    struct loading *loading = job->loading;
    struct plan plan = {0};
    const struct borrowed_call *open = plan_dlopen(&plan, job);
    char problem[MAX_MESSAGE_SIZE];
    if ((loading->needs_copy && !make_copy(job)) || !carry_out(job, &plan))
        return LOAD_FAILED;
    job->borrow.after_system_call = NULL;
    if (!open->was_made)
        return LOAD_LATER;
    loading->target->point = open->result ? find_point(job, open->result) : 0;
    if (!take_dlerror(job, problem))
        return LOAD_FAILED;
    if (loading->target->point)
        return LOAD_PARTLY;
    if (!open->result && !loading->needs_copy) {
        loading->needs_copy = true;
        return LOAD_LATER;
    }
    fail(job, "load the agent", open->result ? "the file is of another version" : problem);
    return LOAD_FAILED;
}

static uintptr_t borrowed_flag(const struct target *target)
{
    return target->point + offsetof(struct attach_point, thread_is_borrowed);
}

static enum load_result start_agent(struct job *job)
{
    const struct target *target = job->loading->target;
    struct attach_point point = target_read_point(target);
    if (point.version != ATTACH_VERSION || point.state == ATTACH_LOADING)
        return LOAD_LATER;

    struct plan plan = {0};
    struct borrowed_call *prepare = plan_call(&plan, (uintptr_t)point.prepare, 0, 0);
    struct borrowed_call *load =
        has_locks(job) ? plan_lock(&plan, job, job->glibc->load_lock) : NULL;
    const struct borrowed_call *start =
        plan_call(&plan, (uintptr_t)point.start, job->head + offsetof(struct head, request), 0);
    plan_unlock(&plan, load, job->glibc->unlock);
    prepare->may_give_up = true;
    prepare->guards = (unsigned)plan.count - 1;
    borrow_defer_if_alone(&job->borrow, store(job, stub_store_int, borrowed_flag(target), 0));
    if (!carry_out(job, &plan))
        return LOAD_FAILED;
    int result = (int)start->result;
    if (!start->was_made || result == -EAGAIN)
        return LOAD_LATER;
    if (result == -EINPROGRESS)
        return LOAD_PARTLY;
    if (result == -EBUSY)
        target_format_refusal(target, job->error, ERROR_HAS_AGENT, "its agent is running already");
    else if (result == -ECHILD)
        fail(job, "start the agent's thread", "see its limits on tasks, such as ulimit -u");
    else if (result)
        fail(job, "start the agent", strerror(-result));
    return result ? LOAD_FAILED : LOAD_DONE;
}

static enum load_result take_next_steps(struct job *job)
{
    int64_t deadline = monotonic_ns() + job->loading->work_ns;
    enum load_result result;
    do
        result = job->loading->target->point ? start_agent(job) : open_library(job);
    while (result == LOAD_PARTLY && monotonic_ns() < deadline);
    return result;
}

enum load_result load_agent(struct loading *loading, struct tracee *tracee,
                            const struct process_thread *thread, struct error *error)
{
    struct target *target = loading->target;
    struct job job = {
        .loading = loading, .glibc = &target->glibc, .image = &target->image, .error = error};
    enum load_result result = LOAD_LATER;
    loading->obstacle = "a signal's delivery, or a stack with no room for us";
    if (borrow_begin(&job.borrow, tracee, thread, target->glibc.stub)) {
        job.borrow.context = &job;
        job.borrow.lock_wait_ns = loading->lock_wait_ns;
        loading->obstacle = "the dynamic loader, or fork";
        result = set_up(&job) ? take_next_steps(&job) : LOAD_FAILED;
    } else if (job.borrow.is_astray && tracee->tid) {
        result = LOAD_FAILED;
        target_refuse_tracing(target, ETIMEDOUT, error);
    }
    borrow_end(&job.borrow);
    if (result == LOAD_DONE)
        image_store(job.image, borrowed_flag(target), &(uint32_t){0}, sizeof(uint32_t));
    return result;
}
