/* The thread that asks top's questions. */
#include "client/commands/top/fetch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "client/connection/query.h"
#include "lib/base/cleanup.h"
#include "lib/base/thread.h"

struct fetch {
    struct invocation invocation; /* with a request and a target of its own */
    char *target;
    const char *question;
    pthread_t thread;
    int done;
    atomic_int owners;
    json_t *answer;
    struct error error;
};

static void release(struct fetch *fetch)
{
    if (atomic_fetch_sub(&fetch->owners, 1) > 1)
        return;
    cleanup_close(&fetch->done);
    json_decref(fetch->invocation.request);
    json_decref(fetch->answer);
    free(fetch->target);
    free(fetch);
}

static void *ask(void *argument)
{
    struct fetch *fetch = argument;
    fetch->answer = query_answer(&fetch->invocation, fetch->question, &fetch->error);
    eventfd_write(fetch->done, 1);
    release(fetch);
    return NULL;
}

static bool prepare(struct fetch *fetch, const struct invocation *invocation,
                    const struct view *view, struct error *error)
{
    fetch->done = eventfd(0, EFD_CLOEXEC);
    if (fetch->done < 0)
        return error_set(error, ERROR_FAILED, "cannot make an eventfd: %s", strerror(errno));
    fetch->target = invocation->target ? strdup(invocation->target) : NULL;
    fetch->invocation = (struct invocation){.command = invocation->command,
                                            .target = fetch->target,
                                            .request = json_deep_copy(invocation->request)};
    if (!fetch->invocation.request || (invocation->target && !fetch->target))
        return error_no_memory(error);
    return view_narrow(view, fetch->invocation.request) || error_no_memory(error);
}

/* Signals are for the main thread, whose poll they must interrupt. */
static bool start_thread(struct fetch *fetch, struct error *error)
{
    fetch->owners = 2;
    int failure = thread_start(&fetch->thread, ask, fetch);
    if (!failure)
        return true;
    fetch->owners = 1;
    return error_set(error, ERROR_FAILED, "cannot start a thread: %s", strerror(failure));
}

struct fetch *fetch_start(const struct invocation *invocation, const struct view *view,
                          struct error *error)
{
    struct fetch *fetch = calloc(1, sizeof *fetch);
    if (!fetch) {
        (void)error_no_memory(error);
        return NULL;
    }
    fetch->owners = 1;
    fetch->question = view_question(view);
    if (prepare(fetch, invocation, view, error) && start_thread(fetch, error))
        return fetch;
    release(fetch);
    return NULL;
}

int fetch_descriptor(const struct fetch *fetch)
{
    return fetch->done;
}

json_t *fetch_finish(struct fetch *fetch, struct error *error)
{
    pthread_join(fetch->thread, NULL);
    json_t *answer = TAKE(fetch->answer);
    *error = fetch->error;
    release(fetch);
    return answer;
}

void fetch_abandon(struct fetch *fetch)
{
    if (!fetch)
        return;
    pthread_detach(fetch->thread);
    release(fetch);
}
