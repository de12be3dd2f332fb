/* Listens on the sockets that `gprofctl attach` has made in other network namespaces. Each keeps
 * its namespace in being, so it is closed once its run has ended. */
#include "daemon/sockets/listeners.h"

#include "lib/base/cleanup.h"

#define REVIEW_PERIOD_NS SECOND
#define FIRST_AGENT_TIMEOUT_NS MINUTE

struct lent_socket {
    struct listener listener;
    int64_t run;
    int64_t lent_ns; /* monotonic */
    bool was_idle;   /* at the last review */
};

static void close_lent(struct lent_socket *lent)
{
    listener_stop(&lent->listener);
    free(lent);
}

/* A process that forks and exits leaves the run without a live one for a moment. */
static bool is_needed(struct listeners *listeners, struct lent_socket *lent)
{
    const struct run *run = run_with_id(listeners->agents->runs, lent->run);
    bool was_idle = lent->was_idle;
    if (!run)
        return false;
    lent->was_idle = !run_is_live(run) &&
                     (run->row.joined || monotonic_ns() - lent->lent_ns > FIRST_AGENT_TIMEOUT_NS);
    return !was_idle || !lent->was_idle;
}

static void review(void *context)
{
    struct listeners *listeners = context;
    size_t kept = 0;
    listeners_drain(listeners);
    ARRAY_EACH (lent, &listeners->lent) {
        struct lent_socket *socket = (struct lent_socket *)*lent;
        if (is_needed(listeners, socket))
            listeners->lent.items[kept++] = *lent;
        else
            close_lent(socket);
    }
    listeners->lent.count = kept;
    if (kept)
        timer_start(&listeners->lent_review, REVIEW_PERIOD_NS);
}

int listeners_add_lent(struct listeners *listeners, int fd, int64_t run)
{
    AUTO_CLOSE int owned = fd;
    if (listeners->lent.count == MAX_LENT_SOCKETS)
        return EMFILE;
    struct lent_socket *lent = calloc(1, sizeof *lent);
    if (!lent || !ARRAY_PUSH(&listeners->lent, &lent->listener)) {
        free(lent);
        return ENOMEM;
    }
    lent->run = run;
    lent->lent_ns = monotonic_ns();
    listener_start(&lent->listener, listeners, AGENT_SOCKET, take_fd(&owned), true);
    if (listeners->lent.count == 1) {
        timer_init(&listeners->lent_review, listeners->loop->base, review, listeners);
        timer_start(&listeners->lent_review, REVIEW_PERIOD_NS);
    }
    return 0;
}

void listeners_close_lent(struct listeners *listeners)
{
    timer_stop(&listeners->lent_review);
    ARRAY_EACH (lent, &listeners->lent)
        close_lent((struct lent_socket *)*lent);
    ARRAY_FREE(&listeners->lent);
}
