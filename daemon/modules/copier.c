/* The threads that copy held files into the store, and try again when there was no room. */
#include <fcntl.h>
#include <sys/stat.h>

#include "daemon/modules/internal.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"

enum { RETRY_SECONDS = 5 };

/* Those in the queue wait for their retry time, and for their owner's other copy. */
static struct module *take_work(struct module_store *store)
{
    int64_t now = monotonic_ns();
    for (size_t i = 0; i < store->queue.count; i++) {
        struct module *module = store->queue.items[i];
        if (module->copying.retry_ns > now || TABLE_FIND(&store->owners, &module->owner)->copying)
            continue;
        store->queue.items[i] = store->queue.items[--store->queue.count];
        module->queued = false;
        return module;
    }
    return NULL;
}

/* Called with the lock, like the rest of this file, and lets go of it while it reads and writes. */
static bool copy_file(struct module_store *store, struct module *module, enum module_role role,
                      uint64_t *waiting_size, struct error *error)
{
    AUTO_CLOSE int fd = fcntl(module->held.fds[role], F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_set(error, ERROR_FAILED, "%s", strerror(errno));
    struct file_stamp stamp = role == MODULE_CODE ? module->stamp : (struct file_stamp){0};
    bool is_own =
        role < MODULE_SYSTEM_DEBUG || (role == MODULE_SHARED_DEBUG && module->owns_shared_debug);
    uid_t owner = is_own ? module->owner : COPIES_SYSTEM_OWNER;
    pthread_mutex_unlock(&store->lock);
    bool kept = contents_check(fd, stamp, error) &&
                copies_keep(store->copies, &module->key, role, owner, fd, error);
    struct stat status;
    if (!kept && !strcmp(error->code, ERROR_LIMIT) && owner == module->owner &&
        fstat(fd, &status) == 0 && copies_on_disk((uint64_t)status.st_size) <= store->owner_quota)
        *waiting_size += copies_on_disk((uint64_t)status.st_size);
    close(take_fd(&fd));
    pthread_mutex_lock(&store->lock);
    return kept;
}

static void copy_module(struct module_store *store, struct module *module)
{
    if (module->wants_system_debug && !module_has(store, module, MODULE_SYSTEM_DEBUG))
        module_hold(store, module, MODULE_SYSTEM_DEBUG, system_debug_open(module->build_id));
    module->wants_system_debug = false;

    bool again = false;
    uint64_t waiting_size = 0;
    for (int role = 0; role < MODULE_ROLE_COUNT; role++) {
        if (module->held.fds[role] < 0)
            continue;
        struct error error;
        unsigned holdings = module->holdings;
        bool kept = copy_file(store, module, role, &waiting_size, &error);
        if (role == MODULE_CODE)
            module->disk_refused = !kept && !strcmp(error.code, ERROR_FAILED);
        if (!kept && strcmp(error.code, ERROR_BAD_FILE) != 0) {
            if (!again)
                last_failure_set(&module->copying, error.message, RETRY_SECONDS * SECOND);
            again = true;
        } else if (holdings == module->holdings) { /* else it may be another file by now */
            module_let_go(store, module, role);
            if (role == MODULE_CODE)
                last_failure_set(&module->refusal, kept ? NULL : error.message, 0);
        }
    }
    module->waiting_size = waiting_size;
    if (!again)
        last_failure_set(&module->copying, NULL, 0);
    else if (!store->closing)
        module_enqueue(store, module);
}

static void wait_for_work(struct module_store *store)
{
    struct timespec soon = {.tv_sec = realtime_ns() / SECOND + 2};
    if (store->queue.count)
        pthread_cond_timedwait(&store->work, &store->lock, &soon);
    else
        pthread_cond_wait(&store->work, &store->lock);
}

void *copier_run(void *context)
{
    struct module_store *store = context;
    pthread_setname_np(pthread_self(), "copier");
    LOCKED(&store->lock);
    for (;;) {
        struct module *module = take_work(store);
        if (!module && store->closing)
            return NULL;
        if (!module) {
            wait_for_work(store);
            continue;
        }
        module->users++;
        TABLE_FIND(&store->owners, &module->owner)->copying = true;
        copy_module(store, module);
        TABLE_FIND(&store->owners, &module->owner)->copying = false;
        module->users--;
    }
}
