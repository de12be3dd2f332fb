/* Keeps account of the copies and their links, and enforces each owner's quota. */
#include "daemon/modules/copies.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/base/file_id.h"
#include "daemon/base/hex.h"
#include "daemon/modules/contents.h"
#include "daemon/modules/locked.h"
#include "lib/base/cleanup.h"
#include "lib/base/quantity.h"
#include "lib/symbols/elf/elf_file.h"

enum { BLOCK_SIZE = 4096, KEY_DIGITS = 2 * MODULE_KEY_SIZE, SYSTEM_SHARE = 4 };

static const char *const role_names[MODULE_ROLE_COUNT] = {"code", "debug", "system", "shared"};

struct copy {
    uint64_t key; /* its number */
    uid_t owner;
    uint64_t size;
    size_t users; /* links, and threads that are writing or comparing it */
    bool whole;
};

struct link {
    struct link_key {
        struct module_key module;
        uint32_t role;
    } key;
    uint64_t copy;
};

struct copies {
    char path[PATH_MAX];
    int directory; /* keeps its number once set; -1 while a full disk has no room for it */
    uint64_t owner_quota;
    pthread_mutex_t lock; /* guards the rest */
    TABLE(struct copy) files;
    TABLE(struct link) links;
    uint64_t last_number;
    uint64_t size;
};

struct name {
    char text[BUILD_ID_TEXT_SIZE];
};

static struct name copy_name(const struct copy *copy)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%u-%" PRIu64, copy->owner, copy->key);
    return name;
}

static struct name link_name(const struct link_key *key)
{
    struct name name;
    build_id_to_text(key->module.bytes, MODULE_KEY_SIZE, name.text);
    snprintf(name.text + KEY_DIGITS, sizeof name.text - KEY_DIGITS, ".%s", role_names[key->role]);
    return name;
}

/* These two accept exactly the names that the two above make. */
static bool parse_copy_name(const char *name, struct copy *copy)
{
    char *end;
    copy->owner = (uid_t)strtoul(name, &end, 10);
    copy->key = *end ? strtoull(end + 1, NULL, 10) : 0;
    return !strcmp(copy_name(copy).text, name);
}

static bool parse_link_name(const char *name, struct link_key *key)
{
    if (!hex_read(name, '.', key->module.bytes, sizeof key->module.bytes))
        return false;
    for (key->role = 0; key->role < MODULE_ROLE_COUNT; key->role++)
        if (!strcmp(link_name(key).text, name))
            return true;
    return false;
}

uint64_t copies_on_disk(uint64_t size)
{
    return (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

/* Functions that do not take the lock are called with it, or before there is a second thread. */
static bool add_copy(struct copies *copies, const struct copy *copy)
{
    struct copy *entry = TABLE_INTERN(&copies->files, &copy->key);
    if (!entry)
        return false;
    *entry = *copy;
    copies->size += copies_on_disk(copy->size);
    if (copy->key > copies->last_number)
        copies->last_number = copy->key;
    return true;
}

static void release(struct copies *copies, uint64_t number)
{
    struct copy *copy = TABLE_FIND(&copies->files, &number);
    if (copy)
        copy->users--;
}

static bool add_link(struct copies *copies, const struct link_key *key, uint64_t number)
{
    struct copy *copy = TABLE_FIND(&copies->files, &number);
    struct link *link = copy ? TABLE_INTERN(&copies->links, key) : NULL;
    if (link) {
        link->copy = number;
        copy->users++;
    }
    return link;
}

static void remove_link(struct copies *copies, const struct link_key *key)
{
    const struct link *link = TABLE_FIND(&copies->links, key);
    if (!link)
        return;
    unlinkat(copies->directory, link_name(key).text, 0);
    release(copies, link->copy);
    TABLE_REMOVE(&copies->links, key);
}

static bool load_copy(struct copies *copies, const char *name)
{
    struct copy copy = {.whole = true};
    struct stat status;
    if (!parse_copy_name(name, &copy) || fstatat(copies->directory, name, &status, 0) != 0)
        return true;
    copy.size = (uint64_t)status.st_size;
    return add_copy(copies, &copy);
}

static bool load_link(struct copies *copies, const char *name, struct module_keys *keys)
{
    struct link_key key;
    struct name target = {{0}};
    struct copy copy = {0};
    if (!parse_link_name(name, &key))
        return true;
    if (readlinkat(copies->directory, name, target.text, sizeof target.text - 1) > 0 &&
        parse_copy_name(target.text, &copy) && TABLE_FIND(&copies->files, &copy.key))
        return add_link(copies, &key, copy.key) && ARRAY_PUSH(&keys->list, key.module);
    unlinkat(copies->directory, name, 0);
    return true;
}

static bool has_left(const struct copies *copies)
{
    return file_has_left(file_id_of(copies->directory), copies->path);
}

static bool open_directory(struct copies *copies)
{
    if (copies->directory >= 0 && !has_left(copies))
        return true;
    AUTO_CLOSE int fd = mkdir(copies->path, S_IRWXU) == 0 || errno == EEXIST
                            ? open(copies->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                            : -1;
    if (fd < 0 || copies->directory >= 0)
        return fd >= 0 && dup3(fd, copies->directory, O_CLOEXEC) >= 0;
    copies->directory = take_fd(&fd);
    return true;
}

static bool load(struct copies *copies, struct module_keys *keys)
{
    if (!open_directory(copies))
        return errno == ENOSPC || errno == EDQUOT;
    DIR *listing = opendir(copies->path);
    bool loaded = listing;
    for (const struct dirent *entry; loaded && (entry = readdir(listing));)
        loaded = load_copy(copies, entry->d_name);
    if (loaded)
        rewinddir(listing);
    for (const struct dirent *entry; loaded && (entry = readdir(listing));)
        loaded = load_link(copies, entry->d_name, keys);
    if (listing)
        closedir(listing);
    return loaded;
}

/* Takes a use of the owner's copy of that size with the next number after `copy`'s. */
static bool hold_next_alike(struct copies *copies, struct copy *copy)
{
    LOCKED(&copies->lock);
    struct copy *next = NULL;
    ARRAY_EACH (other, &copies->files)
        if (other->whole && other->owner == copy->owner && other->size == copy->size &&
            other->key > copy->key && (!next || other->key < next->key))
            next = other;
    if (next) {
        next->users++;
        copy->key = next->key;
    }
    return next;
}

/* Builds differ in their build id, near the start, so comparing is cheaper than hashing. */
static bool hold_equal(struct copies *copies, struct copy *copy, int fd)
{
    while (hold_next_alike(copies, copy)) {
        AUTO_CLOSE int kept = openat(copies->directory, copy_name(copy).text, O_RDONLY | O_CLOEXEC);
        if (kept >= 0 && contents_are_equal(kept, fd, copy->size))
            return true;
        LOCKED(&copies->lock);
        release(copies, copy->key);
    }
    return false;
}

static uint64_t size_owned_by(const struct copies *copies, uid_t owner)
{
    uint64_t size = 0;
    ARRAY_EACH (copy, &copies->files)
        size += copy->owner == owner ? copies_on_disk(copy->size) : 0;
    return size;
}

static bool hold_new(struct copies *copies, struct copy *copy, struct error *error)
{
    LOCKED(&copies->lock);
    uint64_t used = copies_on_disk(copy->size) + size_owned_by(copies, copy->owner);
    uint64_t quota = copies->owner_quota / (copy->owner == COPIES_SYSTEM_OWNER ? SYSTEM_SHARE : 1);
    if (used > quota)
        return error_set(error, ERROR_LIMIT,
                         "its %s do not fit the %s for one user's modules; raise --max-disk",
                         size_format(copy->size).text, size_format(quota).text);
    if (has_left(copies))
        return error_set(error, ERROR_FAILED, "%s was deleted", copies->path);
    if (!open_directory(copies))
        return error_set(error, ERROR_FAILED, "%s", strerror(errno));
    copy->key = copies->last_number + 1;
    copy->users = 1;
    return add_copy(copies, copy) || error_no_memory(error);
}

static bool link_to(struct copies *copies, const struct link_key *key, const struct copy *copy,
                    struct error *error)
{
    remove_link(copies, key);
    if (!add_link(copies, key, copy->key))
        return error_no_memory(error);
    struct copy *entry = TABLE_FIND(&copies->files, &copy->key);
    entry->whole = true;
    if (symlinkat(copy_name(copy).text, copies->directory, link_name(key).text) == 0)
        return true;
    error_format(error, ERROR_FAILED, "%s", strerror(errno));
    remove_link(copies, key);
    return false;
}

static bool keep(struct copies *copies, const struct link_key *key, struct copy *copy, int fd,
                 struct error *error)
{
    bool whole = hold_equal(copies, copy, fd);
    if (!whole && !hold_new(copies, copy, error))
        return false;
    whole = whole || contents_copy(fd, copy->size, copies->directory, copy_name(copy).text, error);
    LOCKED(&copies->lock);
    release(copies, copy->key);
    return whole && link_to(copies, key, copy, error);
}

bool copies_keep(struct copies *copies, const struct module_key *key, enum module_role role,
                 uid_t owner, int fd, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_set(error, ERROR_BAD_FILE, "%s", strerror(errno));
    struct copy copy = {.owner = owner, .size = (uint64_t)status.st_size};
    if (keep(copies, &(struct link_key){*key, role}, &copy, fd, error))
        return true;
    copies_collect(copies);
    return false;
}

static bool is_intact(const struct copies *copies, const char *name, const struct copy *copy)
{
    struct stat status;
    if (fstatat(copies->directory, name, &status, 0) != 0)
        return errno != ENOENT;
    return (uint64_t)status.st_size == copy->size;
}

static void drop_broken_links(struct copies *copies, struct module_keys *keys)
{
    for (size_t i = copies->links.count; i--;) {
        struct link link = copies->links.items[i];
        const struct copy *copy = TABLE_FIND(&copies->files, &link.copy);
        if (!is_intact(copies, link_name(&link.key).text, copy) &&
            ARRAY_PUSH(&keys->list, link.key.module))
            remove_link(copies, &link.key);
    }
}

void copies_review(struct copies *copies, struct module_keys *keys)
{
    LOCKED(&copies->lock);
    if (!has_left(copies)) {
        drop_broken_links(copies, keys);
        return;
    }
    ARRAY_EACH (link, &copies->links)
        if (!ARRAY_PUSH(&keys->list, link->key.module))
            return;
    table_free(&copies->links);
    table_free(&copies->files);
    copies->size = 0;
    load(copies, keys);
}

bool copies_has(struct copies *copies, const struct module_key *key, enum module_role role)
{
    LOCKED(&copies->lock);
    return TABLE_FIND(&copies->links, &((struct link_key){*key, role}));
}

int copies_read(struct copies *copies, const struct module_key *key, enum module_role role)
{
    return openat(copies->directory, link_name(&(struct link_key){*key, role}).text,
                  O_RDONLY | O_CLOEXEC);
}

void copies_forget(struct copies *copies, const struct module_key *key)
{
    LOCKED(&copies->lock);
    for (uint32_t role = 0; role < MODULE_ROLE_COUNT; role++)
        remove_link(copies, &(struct link_key){*key, role});
}

static bool take_unused(struct copies *copies, struct copy *unused)
{
    LOCKED(&copies->lock);
    ARRAY_EACH (copy, &copies->files) {
        if (copy->users)
            continue;
        *unused = *copy;
        copies->size -= copies_on_disk(copy->size);
        TABLE_REMOVE(&copies->files, &unused->key);
        return true;
    }
    return false;
}

void copies_collect(struct copies *copies)
{
    for (struct copy unused; take_unused(copies, &unused);)
        unlinkat(copies->directory, copy_name(&unused).text, 0);
}

uint64_t copies_size(struct copies *copies)
{
    LOCKED(&copies->lock);
    return copies->size;
}

uint64_t copies_owner_size(struct copies *copies, uid_t owner)
{
    LOCKED(&copies->lock);
    return size_owned_by(copies, owner);
}

struct copies *copies_open(const char *state_dir, uint64_t owner_quota, struct module_keys *keys,
                           struct error *error)
{
    struct copies *copies = malloc(sizeof *copies);
    if (!copies) {
        (void)error_no_memory(error);
        return NULL;
    }
    *copies = (struct copies){
        .directory = -1, .owner_quota = owner_quota, .lock = PTHREAD_MUTEX_INITIALIZER};
    snprintf(copies->path, sizeof copies->path, "%s/" MODULES_FOLDER, state_dir);
    if (!load(copies, keys)) {
        error_format(error, ERROR_FAILED, "cannot use %s: %s", copies->path, strerror(errno));
        copies_close(copies);
        return NULL;
    }
    copies_collect(copies);
    return copies;
}

void copies_close(struct copies *copies)
{
    if (!copies)
        return;
    cleanup_close(&copies->directory);
    table_free(&copies->files);
    table_free(&copies->links);
    free(copies);
}
