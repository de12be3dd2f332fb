/* Opens and closes the state directory, and moves to a new one while the daemon runs. */
#include "daemon/main/state.h"

#include <fcntl.h>

#include "daemon/archive/carried.h"
#include "daemon/base/log.h"
#include "daemon/control/pending.h"
#include "daemon/main/daemon.h"
#include "daemon/modules/module_store.h"
#include "lib/base/cleanup.h"
#include "lib/base/lock.h"

static bool lock_directory(const char *path, bool may_wait, int *fd, struct error *error)
{
    struct stat status;
    if (!make_directories(path, S_IRWXU, error))
        return false;
    *fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd < 0 || fstat(*fd, &status) != 0 || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return error_set(error, ERROR_FAILED, "cannot use the state directory %s: %s", path,
                         strerror(errno));
    if (status.st_uid != geteuid() && status.st_uid != 0)
        return error_set(
            error, ERROR_DENIED,
            "the state directory %s belongs to user %u. Give this daemon a --state-dir "
            "of its own",
            path, (unsigned)status.st_uid);
    return (may_wait ? lock_with_retries : lock_at_once)(*fd) ||
           error_set(error, ERROR_FAILED,
                     "another daemon%s keeps its history in %s. Stop it, or give this one another "
                     "--state-dir",
                     lock_holder_text(lock_holder(*fd)).text, path);
}

static bool claim(struct daemon *daemon, struct error *error)
{
    struct state *state = &daemon->state;
    const char *path = daemon->settings->state_dir;
    if (state->lock >= 0 && !file_has_left(state->directory, path))
        return store_check_version(path, error);
    AUTO_CLOSE int lock = -1;
    if (!lock_directory(path, state->lock < 0, &lock, error) || !store_check_version(path, error))
        return false;
    cleanup_close(&state->lock);
    state->directory = file_id_of(lock);
    state->lock = take_fd(&lock);
    return true;
}

/* Leaves them empty, and connected to the other parts, which outlive them. */
static void reset_contents(struct daemon *daemon)
{
    daemon->runs = (struct runs){.loop = &daemon->loop,
                                 .settings = daemon->settings,
                                 .users = &daemon->users,
                                 .absences = &daemon->absences,
                                 .outbox = &daemon->archive.outbox,
                                 .abandon_orders = orders_abandon};
    runs_init(&daemon->runs);
    daemon->archive = (struct archive){.loop = &daemon->loop,
                                       .settings = daemon->settings,
                                       .runs = &daemon->runs,
                                       .agents = &daemon->agents,
                                       .directories = &daemon->watch,
                                       .exact_from_ns = requests_exact_from_ns,
                                       .context = &daemon->requests};
}

static bool open_contents(struct daemon *daemon, bool sets_store_aside,
                          const struct parcel *carried, struct error *error)
{
    const struct settings *settings = daemon->settings;
    /* A new module is not refused while upkeep can still make room for it. */
    uint64_t quota = settings->system ? settings->max_disk / 2 : settings->max_disk;
    daemon->modules = module_store_open(settings->state_dir, quota, error);
    daemon->agents.modules = daemon->archive.modules = daemon->modules;
    return daemon->modules && archive_open(&daemon->archive, sets_store_aside, carried, error);
}

/* Done before waiting for the workers, since a slow query may last until the daemon is killed. */
static bool store_the_rest(struct daemon *daemon, struct error *error)
{
    bool is_stored = archive_finish(&daemon->archive, error);
    spool_close(&daemon->spool, is_stored && !daemon->archive.is_damaged);
    return is_stored;
}

/* Adds to the error, if there is one already. */
static bool close_contents(struct daemon *daemon, bool is_stored, struct error *error)
{
    workers_finish(daemon->requests.workers);
    workers_finish(daemon->requests.quick_workers);
    archive_close(&daemon->archive);
    runs_free(&daemon->runs);
    struct error uncopied;
    if (!module_store_finish(daemon->modules, &uncopied))
        is_stored = error_set(error, uncopied.code, "%s%s%s", is_stored ? "" : error->message,
                              is_stored ? "" : ". Also, ", uncopied.message);
    module_store_close(TAKE(daemon->modules));
    reset_contents(daemon);
    return is_stored;
}

bool state_open(struct daemon *daemon, bool sets_store_aside, struct error *error)
{
    reset_contents(daemon);
    return claim(daemon, error) && open_contents(daemon, sets_store_aside, NULL, error);
}

bool state_close(struct daemon *daemon, int64_t ended_ns, struct error *error)
{
    bool is_stored = store_the_rest(daemon, error);
    absences_close(&daemon->absences, is_stored ? ended_ns : 0);
    is_stored = close_contents(daemon, is_stored, error);
    cleanup_close(&daemon->state.lock);
    daemon->state.lock = -1;
    return is_stored;
}

bool state_is_in_place(const struct daemon *daemon)
{
    return !file_has_left(daemon->state.directory, daemon->settings->state_dir) &&
           store_is_in_place(daemon->archive.store);
}

/* Meanwhile nothing is stored, so agents keep what they send. */
static bool wait_for_directory(struct daemon *daemon, struct error *error)
{
    struct error *problem = &daemon->archive.problem;
    error_format(error, ERROR_FAILED,
                 "the history in %s was deleted or replaced, and cannot be begun again: %s",
                 daemon->settings->state_dir, error->message);
    /* The service may not write beside its directory, but systemd makes it at each start. */
    if (getenv("STATE_DIRECTORY"))
        return false;
    if (!problem->code[0])
        log_line("%s", error->message);
    *problem = *error;
    outbox_commit_within(&daemon->archive.outbox, 0);
    return true;
}

bool state_reopen(struct daemon *daemon, struct error *error)
{
    if (!claim(daemon, error))
        return wait_for_directory(daemon, error);
    log_line("the history in %s was deleted or replaced: carrying on with what is there now",
             daemon->settings->state_dir);
    error_format(error, ERROR_FAILED,
                 "the history in %s was deleted or replaced meanwhile: ask again",
                 daemon->settings->state_dir);
    requests_fail_begun(&daemon->requests, error);

    daemon->loop.is_stopping = true;
    agents_close_all(&daemon->agents);
    struct parcel *carried = carried_take(&daemon->runs);
    /* What cannot be stored is in the runs that are carried, which say so. */
    close_contents(daemon, store_the_rest(daemon, error), error);
    users_clear_unstored(&daemon->users);
    daemon->loop.is_stopping = false;

    bool is_open = carried ? open_contents(daemon, false, carried, error) : error_no_memory(error);
    parcel_release(carried);
    if (!is_open)
        return false;
    absences_save(&daemon->absences);
    spool_open(&daemon->spool, &daemon->agents, &daemon->archive);
    daemon_check_idle(daemon);
    return true;
}
