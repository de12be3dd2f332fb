/* A queue of jobs, the threads that take from it, and the way back to the loop. */
#include "daemon/base/workers.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#include "lib/base/cleanup.h"
#include "lib/base/thread.h"

TAILQ_HEAD(jobs, job);

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct jobs waiting, running, finished;
    bool stopping;

    size_t unfinished; /* the loop's own count */
    int wake_fd;
    struct event *wake;
    unsigned count;
    pthread_t threads[];
};

static unsigned running_for(const struct workers *workers, uid_t user)
{
    unsigned count = 0;
    const struct job *job;
    TAILQ_FOREACH (job, &workers->running, link)
        count += job->user == user;
    return count;
}

static struct job *fairest_job(struct workers *workers)
{
    struct job *best = TAILQ_FIRST(&workers->waiting), *job;
    TAILQ_FOREACH (job, &workers->waiting, link)
        if (running_for(workers, job->user) < running_for(workers, best->user))
            best = job;
    return best;
}

static void *work(void *context)
{
    struct workers *workers = context;
    pthread_mutex_lock(&workers->lock);
    while (!workers->stopping) {
        struct job *job = fairest_job(workers);
        if (!job) {
            pthread_cond_wait(&workers->changed, &workers->lock);
            continue;
        }
        TAILQ_REMOVE(&workers->waiting, job, link);
        TAILQ_INSERT_TAIL(&workers->running, job, link);
        pthread_mutex_unlock(&workers->lock);
        job->work(job->context);
        pthread_mutex_lock(&workers->lock);
        TAILQ_REMOVE(&workers->running, job, link);
        TAILQ_INSERT_TAIL(&workers->finished, job, link);
        eventfd_write(workers->wake_fd, 1);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static struct job *take_finished(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    struct job *job = TAILQ_FIRST(&workers->finished);
    if (job)
        TAILQ_REMOVE(&workers->finished, job, link);
    pthread_mutex_unlock(&workers->lock);
    return job;
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct workers *workers = context;
    eventfd_t finished = 0;
    eventfd_read(fd, &finished);
    for (struct job *job; finished && (job = take_finished(workers)); finished--) {
        workers->unfinished--;
        job->done(job->context);
    }
}

static int start_threads(struct workers *workers, unsigned count)
{
    int failure = 0;
    while (workers->count < count &&
           !(failure = thread_start(&workers->threads[workers->count], work, workers)))
        workers->count++;
    return failure;
}

static int start(struct workers *workers, struct event_base *base, unsigned count)
{
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->changed, NULL);
    TAILQ_INIT(&workers->waiting);
    TAILQ_INIT(&workers->running);
    TAILQ_INIT(&workers->finished);
    workers->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (workers->wake_fd < 0)
        return errno;
    workers->wake = event_new(base, workers->wake_fd, EV_READ | EV_PERSIST, on_wake, workers);
    if (!workers->wake || event_add(workers->wake, NULL) != 0)
        return ENOMEM;
    return start_threads(workers, count);
}

struct workers *workers_start(struct event_base *base, unsigned count, struct error *error)
{
    struct workers *workers = calloc(1, sizeof *workers + count * sizeof(pthread_t));
    int failure = workers ? start(workers, base, count) : ENOMEM;
    if (!failure)
        return workers;
    workers_stop(workers);
    error_format(error, ERROR_FAILED, "cannot start a thread: %s", strerror(failure));
    return NULL;
}

void workers_submit(struct workers *workers, struct job *job)
{
    workers->unfinished++;
    pthread_mutex_lock(&workers->lock);
    TAILQ_INSERT_TAIL(&workers->waiting, job, link);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->changed);
}

bool workers_withdraw(struct workers *workers, struct job *job)
{
    pthread_mutex_lock(&workers->lock);
    struct job *found = TAILQ_FIRST(&workers->waiting);
    while (found && found != job)
        found = TAILQ_NEXT(found, link);
    if (found) {
        TAILQ_REMOVE(&workers->waiting, found, link);
        workers->unfinished--;
    }
    pthread_mutex_unlock(&workers->lock);
    return found;
}

void workers_finish(struct workers *workers)
{
    while (workers && workers->unfinished) {
        poll(&(struct pollfd){.fd = workers->wake_fd, .events = POLLIN}, 1, -1);
        on_wake(workers->wake_fd, EV_READ, workers);
    }
}

void workers_stop(struct workers *workers)
{
    if (!workers)
        return;
    workers_finish(workers);
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->changed);
    pthread_mutex_unlock(&workers->lock);
    for (unsigned i = 0; i < workers->count; i++)
        pthread_join(workers->threads[i], NULL);
    if (workers->wake)
        event_free(workers->wake);
    cleanup_close(&workers->wake_fd);
    pthread_cond_destroy(&workers->changed);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}
