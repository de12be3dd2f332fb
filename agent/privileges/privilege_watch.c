/* Compares the sender's privileges with a host thread's. Runs in the sender. */
#include "agent/privileges/privilege_watch.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "agent/privileges/thread_status.h"
#include "agent/record/tasks.h"

enum { CAPABILITY_BITS = 64 };

static struct {
    int fd; /* the status of the thread that is followed; held open, since chroot may hide it */
    bool main_has_ended;
    bool is_unsure;
    struct thread_status followed; /* but for its credentials */
} watch = {.fd = -1};

/* As of the last look, which may have been a parent's. */
static uint64_t known_seccomp;

static bool is_live(const struct thread *thread)
{
    return thread->state == THREAD_RUNNING && !thread->account.replaced &&
           !(watch.main_has_ended && thread->tid == sys_pid());
}

/* Keeps the file if it could be read. */
static int read_from(int fd, struct thread_status *status)
{
    int result = fd < 0 ? fd : thread_status_read(fd, status);
    if (result < 0)
        sys_close(fd);
    watch.fd = result < 0 ? -1 : fd;
    return result;
}

static bool read_status(struct thread_status *status)
{
    if (read_from(watch.fd, status) == 0)
        return true;
    if (!watch.main_has_ended) {
        int result = read_from(sys_open(AT_FDCWD, "/proc/self/status"), status);
        if (result != -ESRCH)
            return result == 0;
        watch.main_has_ended = true;
    }
    THREADS_EACH (thread)
        if (is_live(thread) && read_from(tasks_open(thread->tid, "status"), status) == 0)
            return true;
    return false;
}

static bool narrow_bounding_set(uint64_t wanted)
{
    bool narrowed = true;
    for (int bit = 0; bit < CAPABILITY_BITS; bit++)
        if (!(wanted >> bit & 1) && sys_call(SYS_prctl, PR_CAPBSET_READ, bit) > 0)
            narrowed &= sys_call(SYS_prctl, PR_CAPBSET_DROP, bit) == 0;
    return narrowed;
}

static void narrow_ambient_set(uint64_t wanted)
{
    for (int bit = 0; bit < CAPABILITY_BITS; bit++)
        if (!(wanted >> bit & 1) &&
            sys_call(SYS_prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, bit) > 0)
            sys_call(SYS_prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, bit);
}

/* These limit what an exec can gain. Where the bounding set can no longer be changed, no_new_privs
 * does at least as much. */
static void follow_exec_limits(const struct thread_status *host)
{
    struct thread_status *followed = &watch.followed;
    bool is_bounded =
        host->bounding_set == followed->bounding_set || narrow_bounding_set(host->bounding_set);
    if (host->ambient_set != followed->ambient_set)
        narrow_ambient_set(host->ambient_set);
    if (!is_bounded || (host->no_new_privs && !followed->no_new_privs))
        sys_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
    *followed = *host;
}

/* A change of ids in any thread turns core dumps off for all, and the host may have turned them
 * on again since its own change. */
static bool adopt_keeping_dumpable(const struct credentials *wanted)
{
    bool was_dumpable = sys_call(SYS_prctl, PR_GET_DUMPABLE) == 1;
    bool adopted = credentials_adopt(wanted);
    if (was_dumpable && sys_call(SYS_prctl, PR_GET_DUMPABLE) != 1)
        sys_call(SYS_prctl, PR_SET_DUMPABLE, 1);
    return adopted;
}

/* False if the sender is left with more than the host has. */
static bool follow(const struct thread_status *host, const struct credentials *own)
{
    /* A filter that came after the host's change may kill the process for the same calls. */
    bool is_newly_filtered =
        host->seccomp != known_seccomp && sys_call(SYS_prctl, PR_GET_SECCOMP) != 0;
    known_seccomp = host->seccomp;
    follow_exec_limits(host);
    if (credentials_equal(own, host->credentials) ||
        (!is_newly_filtered && adopt_keeping_dumpable(host->credentials)))
        return true;
    own = credentials_held();
    return own && !credentials_exceed(own, host->credentials);
}

/* Without /proc only capabilities can be seen, but root loses those with its uid. */
static bool exceeds_a_threads_capabilities(const struct credentials *own)
{
    struct credentials host = {0};
    THREADS_EACH (thread)
        if (is_live(thread) && credentials_read_capabilities(thread->tid, &host) &&
            credentials_exceed_in_capabilities(own, &host))
            return true;
    return false;
}

const char *privilege_watch_look(void)
{
    const struct credentials *own = credentials_held();
    bool was_unsure = watch.is_unsure;
    struct thread_status host;
    watch.is_unsure = false;
    if (!own)
        return NULL;
    if (read_status(&host))
        return follow(&host, own)
                   ? NULL
                   : "profiling stopped, since the program gave up privileges without libc, and "
                     "the agent's thread could not do the same";

    /* The first time, a wrapper may be about to say what the new ids are. */
    watch.is_unsure = exceeds_a_threads_capabilities(own);
    return watch.is_unsure && was_unsure
               ? "profiling stopped, since the program gave up privileges without libc, and the "
                 "agent's thread has no /proc in which to see its new ids"
               : NULL;
}

bool privilege_watch_is_unsure(void)
{
    return watch.is_unsure;
}

void privilege_watch_begin(bool looks_now)
{
    bytes_zero(&watch, sizeof watch);
    watch.fd = -1;
    watch.followed.bounding_set = watch.followed.ambient_set = UINT64_MAX;
    credentials_forget_held();
    struct thread_status host;
    if (looks_now && read_status(&host))
        known_seccomp = host.seccomp;
}

void privilege_watch_end(void)
{
    sys_close(watch.fd);
    watch.fd = -1;
    thread_status_free();
}
