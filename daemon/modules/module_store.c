/* Opens the module store, takes offers, and sweeps away what no run needs. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <zlib.h>

#include "daemon/modules/internal.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/thread.h"

enum { MAX_OWNER_MODULES = 65536, MAX_HELD_FILES = 4096, CLOSE_SECONDS = 20 };

struct digest {
    uint64_t fnv;
    uint32_t crc;
};

static void digest_add(struct digest *digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest->fnv = (digest->fnv ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    if (size)
        digest->crc = (uint32_t)crc32_z(digest->crc, bytes, size);
}

/* Keys are stored, so this never changes. The owner is in a key as it is, not hashed: one who plans
 * a collision can only confuse their own modules. */
static struct module_key key_of(const struct module_offer *offer)
{
    const struct wire_module *identity = offer->identity;
    uint8_t file[4 * sizeof(uint64_t)];
    memcpy(file,
           (uint64_t[]){identity->device, identity->inode, identity->file_size,
                        (uint64_t)identity->modified_ns},
           sizeof file);
    struct digest digest = {.fnv = 0xcbf29ce484222325};
    digest_add(&digest, file, sizeof file);
    digest_add(&digest, identity->build_id,
               identity->build_id_size < WIRE_MAX_BUILD_ID ? identity->build_id_size
                                                           : WIRE_MAX_BUILD_ID);
    if (offer->image)
        digest_add(&digest, offer->image, identity->image_size);
    if (!identity->inode)
        digest_add(&digest, offer->path, strlen(offer->path));
    if (identity->kind != MODULE_KIND_ELF)
        digest_add(&digest, &identity->kind, sizeof identity->kind);

    struct module_key key;
    uint32_t words[] = {offer->owner, digest.crc, (uint32_t)digest.fnv, digest.fnv >> 32};
    _Static_assert(sizeof words == sizeof key, "a key is four words");
    memcpy(&key, words, sizeof key);
    return key;
}

uid_t module_key_owner(const struct module_key *key)
{
    uid_t uid;
    memcpy(&uid, key, sizeof uid);
    return uid;
}

void last_failure_set(struct last_failure *failure, const char *reason, int64_t wait_ns)
{
    free(failure->reason);
    *failure = (struct last_failure){0};
    if (reason)
        *failure = (struct last_failure){strdup(reason), monotonic_ns() + wait_ns};
}

struct module *module_intern(struct module_store *store, const struct module_key *key)
{
    struct module_entry *entry = TABLE_FIND(&store->modules, key);
    if (entry)
        return entry->module;
    uid_t uid = module_key_owner(key);
    struct owner *owner = TABLE_INTERN(&store->owners, &uid);
    AUTO_FREE struct module *module =
        owner && owner->modules < MAX_OWNER_MODULES ? malloc(sizeof *module) : NULL;
    if (!module || !(entry = TABLE_INTERN(&store->modules, key)))
        return NULL;
    *module = (struct module){.key = *key, .owner = uid, .held = MODULE_FILES_NONE};
    owner->modules++;
    return entry->module = TAKE(module);
}

void module_enqueue(struct module_store *store, struct module *module)
{
    module->queued = module->queued || ARRAY_PUSH(&store->queue, module);
    pthread_cond_signal(&store->work);
}

void module_let_go(struct module_store *store, struct module *module, enum module_role role)
{
    if (module->held.fds[role] < 0)
        return;
    close(take_fd(&module->held.fds[role]));
    TABLE_FIND(&store->owners, &module->owner)->held--;
    store->held--;
}

void module_hold(struct module_store *store, struct module *module, enum module_role role, int fd)
{
    if (fd < 0)
        return;
    module_let_go(store, module, role);
    struct owner *owner = TABLE_FIND(&store->owners, &module->owner);
    if (owner->held >= store->max_held - store->held) { /* so each leaves half for the rest */
        close(fd);
        if (role == MODULE_CODE)
            last_failure_set(&module->refusal, "too many files were waiting to be copied", 0);
        return;
    }
    module->held.fds[role] = fd;
    module->holdings++;
    owner->held++;
    store->held++;
    module_enqueue(store, module);
}

bool module_has(struct module_store *store, const struct module *module, enum module_role role)
{
    return module->held.fds[role] >= 0 || copies_has(store->copies, &module->key, role);
}

static void take_code(struct module_store *store, struct module *module,
                      const struct module_offer *offer, int *file)
{
    const struct wire_module *identity = offer->identity;
    if (*file >= 0) {
        /* A build id is checked when the file is parsed, and then touching it does no harm. */
        module->stamp = (struct file_stamp){identity->file_size,
                                            identity->build_id_size ? 0 : identity->modified_ns};
        module_hold(store, module, MODULE_CODE, take_fd(file));
    } else if (offer->image && identity->image_size) {
        AUTO_CLOSE int image = memfd_create("image", MFD_CLOEXEC);
        if (image >= 0 && file_write_all(image, offer->image, identity->image_size))
            module_hold(store, module, MODULE_CODE, take_fd(&image));
    }
}

struct module_key module_store_add(struct module_store *store, const struct module_offer *offer)
{
    AUTO_CLOSE int file = offer->file;
    AUTO_CLOSE int debug_file = offer->debug_file;
    struct module_key key = key_of(offer);
    LOCKED(&store->lock);
    struct module *module = module_intern(store, &key);
    if (!module)
        return key;
    if (!module->offered) {
        build_id_to_text(offer->identity->build_id, offer->identity->build_id_size,
                         module->build_id);
        module->wants_system_debug = true;
        module_enqueue(store, module);
    }
    module->offered = ++store->mark;
    module->was_deleted &= file < 0 && !offer->identity->image_size;
    if (!module_has(store, module, MODULE_CODE))
        take_code(store, module, offer, &file);
    if (debug_file >= 0 &&
        (module->stale_debug || !module_has(store, module, MODULE_LINKED_DEBUG))) {
        module_hold(store, module, MODULE_LINKED_DEBUG, take_fd(&debug_file));
        module->stale_debug = false;
        cache_drop(store, module);
    }
    return key;
}

bool module_store_add_debug(struct module_store *store, const struct module_key *key,
                            enum module_role role, int fd, struct error *error)
{
    AUTO_CLOSE int file = fd;
    LOCKED(&store->lock);
    const struct module_entry *entry = TABLE_FIND(&store->modules, key);
    if (!entry)
        return error_set(error, ERROR_NOT_FOUND, "no run has that module any more");
    struct module *module = entry->module;
    module_hold(store, module, role, take_fd(&file));
    if (module->held.fds[role] < 0)
        return error_set(error, ERROR_LIMIT, "too many files are waiting to be copied: try again");
    module->owns_shared_debug |= role == MODULE_SHARED_DEBUG;
    module->stale_debug = false;
    last_failure_set(&module->symbols, NULL, 0);
    last_failure_set(&module->lines, NULL, 0);
    cache_drop(store, module);
    return true;
}

bool module_store_drop_deleted(struct module_store *store)
{
    AUTO_ARRAY struct module_keys keys = {0};
    copies_review(store->copies, &keys);
    if (!keys.list.count)
        return false;
    copies_collect(store->copies);
    LOCKED(&store->lock);
    ARRAY_EACH (key, &keys.list) {
        struct module *module = module_intern(store, key);
        if (module) {
            module->was_deleted = module->wants_system_debug = true;
            last_failure_set(&module->symbols, NULL, 0);
            last_failure_set(&module->lines, NULL, 0);
        }
    }
    return true;
}

bool module_store_was_deleted(struct module_store *store, const struct module_key *key)
{
    LOCKED(&store->lock);
    const struct module_entry *entry = TABLE_FIND(&store->modules, key);
    return entry && entry->module->was_deleted;
}

uint64_t module_store_size(struct module_store *store)
{
    return copies_size(store->copies);
}

bool module_store_lacks_room(struct module_store *store, uid_t owner)
{
    LOCKED(&store->lock);
    uint64_t size = copies_owner_size(store->copies, owner);
    ARRAY_EACH (entry, &store->modules)
        size += entry->module->owner == owner ? entry->module->waiting_size : 0;
    return size > store->owner_quota;
}

uint64_t module_store_mark(struct module_store *store)
{
    LOCKED(&store->lock);
    return store->mark;
}

static void remove_module(struct module_store *store, struct module *module)
{
    for (size_t i = 0; module->queued && i < store->queue.count; i++)
        if (store->queue.items[i] == module)
            store->queue.items[i] = store->queue.items[--store->queue.count];
    for (int role = 0; role < MODULE_ROLE_COUNT; role++)
        module_let_go(store, module, role);
    cache_drop(store, module);
    free(module->refusal.reason);
    free(module->copying.reason);
    free(module->symbols.reason);
    free(module->lines.reason);
    TABLE_FIND(&store->owners, &module->owner)->modules--;
    TABLE_REMOVE(&store->modules, &module->key);
    free(module);
}

struct kept_keys {
    TABLE(struct { struct module_key key; }) keys;
};

/* Takes the lock for one module, so that offers are not held up. Returns the next one's position.
 */
static size_t sweep_one(struct module_store *store, size_t position, uint64_t mark,
                        const struct kept_keys *kept)
{
    LOCKED(&store->lock);
    if (position >= store->modules.count) {
        cache_trim(store);
        return SIZE_MAX;
    }
    struct module *module = store->modules.items[position].module;
    if (module->offered > mark || module->users || TABLE_FIND(&kept->keys, &module->key))
        return position + 1;
    copies_forget(store->copies, &module->key);
    remove_module(store, module);
    return position;
}

void module_store_sweep(struct module_store *store, uint64_t mark, const struct module_key *keep,
                        size_t count)
{
    AUTO_TABLE struct kept_keys kept = {0};
    for (size_t i = 0; i < count; i++)
        if (!TABLE_INTERN(&kept.keys, &keep[i]))
            return;
    for (size_t position = 0; position != SIZE_MAX;)
        position = sweep_one(store, position, mark, &kept);
    copies_collect(store->copies);
}

static bool start_copiers(struct module_store *store, struct error *error)
{
    int failure = 0;
    while (store->copier_count < COPIER_COUNT &&
           !(failure = thread_start(&store->copiers[store->copier_count], copier_run, store)))
        store->copier_count++;
    return !failure ||
           error_set(error, ERROR_FAILED, "cannot start a thread: %s", strerror(failure));
}

static bool fill(struct module_store *store, const char *state_dir, struct error *error)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur / 2 < store->max_held)
        store->max_held = files.rlim_cur / 2;
    AUTO_ARRAY struct module_keys keys = {0};
    store->copies = copies_open(state_dir, store->owner_quota, &keys, error);
    if (!store->copies)
        return false;
    ARRAY_EACH (key, &keys.list)
        if (!module_intern(store, key))
            return error_no_memory(error);
    return start_copiers(store, error);
}

struct module_store *module_store_open(const char *state_dir, uint64_t owner_quota,
                                       struct error *error)
{
    struct module_store *store = malloc(sizeof *store);
    if (!store) {
        (void)error_no_memory(error);
        return NULL;
    }
    *store = (struct module_store){.lock = PTHREAD_MUTEX_INITIALIZER,
                                   .work = PTHREAD_COND_INITIALIZER,
                                   .loaded = PTHREAD_COND_INITIALIZER,
                                   .owner_quota = owner_quota,
                                   .max_held = MAX_HELD_FILES};
    if (fill(store, state_dir, error))
        return store;
    module_store_close(store);
    return NULL;
}

static void tell_copiers_to_finish(struct module_store *store)
{
    LOCKED(&store->lock);
    store->closing = true;
    ARRAY_EACH (module, &store->queue)
        (*module)->copying.retry_ns = 0; /* one last try */
    pthread_cond_broadcast(&store->work);
}

static void stop_copiers(struct module_store *store)
{
    if (store->closing)
        return;
    tell_copiers_to_finish(store);
    struct timespec deadline = {.tv_sec = realtime_ns() / SECOND + CLOSE_SECONDS};
    while (store->copier_count &&
           pthread_timedjoin_np(store->copiers[store->copier_count - 1], NULL, &deadline) == 0)
        store->copier_count--;
}

bool module_store_finish(struct module_store *store, struct error *error)
{
    if (!store)
        return true;
    stop_copiers(store);
    LOCKED(&store->lock);
    size_t count = 0;
    const char *reason = NULL;
    ARRAY_EACH (entry, &store->modules) {
        if (entry->module->disk_refused && entry->module->copying.reason) {
            reason = entry->module->copying.reason;
            count++;
        }
    }
    return !reason ||
           error_set(error, ERROR_FAILED,
                     "the copies of %zu profiled file%s were not stored (%s), so their functions "
                     "have no names until the same files next run",
                     count, count == 1 ? "" : "s", reason);
}

void module_store_close(struct module_store *store)
{
    if (!store)
        return;
    stop_copiers(store);
    if (store->copier_count)
        return; /* one is stuck in a peer's file system, and the store must outlast it */
    while (store->modules.count)
        remove_module(store, store->modules.items[0].module);
    table_free(&store->modules);
    table_free(&store->owners);
    ARRAY_FREE(&store->queue);
    copies_close(store->copies);
    free(store);
}
