/* Answers a query's questions about modules, from the cache or through the helper. */
#include <fcntl.h>
#include <stdio.h>

#include "daemon/modules/helper.h"
#include "daemon/modules/internal.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/symbols/names/names.h"

enum { RETRY_SECONDS = 300, QUERY_SECONDS = 120 };

/* One query's use of the store. It has one module open at a time. */
struct visit {
    struct module_store *store;
    struct profile *profile; /* gets notes; may be NULL */
    int64_t deadline_ns;     /* no helper starts after it */
    struct module *module;
    struct shared_table *table;
    struct module_files files;
};

static struct visit visit_of(struct module_store *store, struct profile *profile)
{
    return (struct visit){.store = store,
                          .profile = profile,
                          .deadline_ns = monotonic_ns() + QUERY_SECONDS * SECOND,
                          .files = MODULE_FILES_NONE};
}

static void leave_module(void *context)
{
    struct visit *visit = context;
    module_files_close(&visit->files);
    LOCKED(&visit->store->lock);
    shared_table_release(TAKE(visit->table));
    if (visit->module)
        visit->module->users--;
    visit->module = NULL;
}

/* The functions from here to enter_module have the lock, and let go of it around a helper. */

static int open_file(struct module_store *store, const struct module *module, enum module_role role)
{
    int held = module->held.fds[role];
    return held >= 0 ? fcntl(held, F_DUPFD_CLOEXEC, 0)
                     : copies_read(store->copies, &module->key, role);
}

/* A build that is installed again is another module, which the first one's debug file fits. */
static void borrow_debug_files(struct module_store *store, struct module *module)
{
    ARRAY_EACH (entry, &store->modules) {
        const struct module *other = entry->module;
        if (other->owner != module->owner || other->stale_debug ||
            strcmp(other->build_id, module->build_id) != 0 ||
            !module_has(store, other, MODULE_LINKED_DEBUG))
            continue;
        module_hold(store, module, MODULE_LINKED_DEBUG,
                    open_file(store, other, MODULE_LINKED_DEBUG));
        if (module_has(store, other, MODULE_SHARED_DEBUG)) {
            module->owns_shared_debug = true;
            module_hold(store, module, MODULE_SHARED_DEBUG,
                        open_file(store, other, MODULE_SHARED_DEBUG));
        }
        return;
    }
}

/* A bit for each file that the module has, after a look for debug files installed since. */
static unsigned find_roles(struct module_store *store, struct module *module)
{
    if (!module_has(store, module, MODULE_SYSTEM_DEBUG))
        module_hold(store, module, MODULE_SYSTEM_DEBUG, system_debug_open(module->build_id));
    bool has_names = module->cached && (module->cached->table.facts.flags & MODULE_HAS_SYMBOLS);
    if (module->build_id[0] && !has_names && !module_has(store, module, MODULE_LINKED_DEBUG))
        borrow_debug_files(store, module);
    unsigned roles = 0;
    for (int role = 0; role < MODULE_SHARED_DEBUG; role++)
        roles |= module_has(store, module, role) ? 1U << role : 0;
    return roles;
}

static void find_shared_debug(struct visit *visit)
{
    const struct symbol_table *table = &visit->table->table;
    if (table->facts.shared_debug_path &&
        !module_has(visit->store, visit->module, MODULE_SHARED_DEBUG))
        module_hold(visit->store, visit->module, MODULE_SHARED_DEBUG,
                    system_shared_debug_open(symbol_text(table, table->facts.shared_debug_id),
                                             symbol_text(table, table->facts.shared_debug_path)));
}

static bool open_files(struct visit *visit, struct error *error)
{
    struct module *module = visit->module;
    module_files_close(&visit->files);
    if (monotonic_ns() > visit->deadline_ns)
        return error_set(error, ERROR_FAILED, "other files took all of the query's time");
    for (int role = 0; role < MODULE_ROLE_COUNT; role++) {
        if (!module_has(visit->store, module, role))
            continue;
        visit->files.fds[role] = open_file(visit->store, module, role);
        if (visit->files.fds[role] < 0 && errno != ENOENT)
            return error_set(error, ERROR_FAILED, "its copy cannot be opened (%s)",
                             strerror(errno));
    }
    return true;
}

/* A file that is not copied yet may be anything. */
static bool check_files(struct visit *visit, struct error *error)
{
    struct module_files *files = &visit->files;
    struct file_stamp stamp = visit->module->stamp;
    if (visit->module->held.fds[MODULE_CODE] < 0)
        stamp = (struct file_stamp){0};
    pthread_mutex_unlock(&visit->store->lock);
    for (int role = MODULE_ROLE_COUNT - 1; role >= 0; role--)
        if (files->fds[role] >= 0 &&
            !contents_check(files->fds[role], role == MODULE_CODE ? stamp : (struct file_stamp){0},
                            error))
            close(take_fd(&files->fds[role]));
    pthread_mutex_lock(&visit->store->lock);
    return files->fds[MODULE_CODE] >= 0 || files->fds[MODULE_SYSTEM_DEBUG] >= 0;
}

static bool has_failed_lately(const struct last_failure *failure, struct error *error)
{
    if (!failure->reason || monotonic_ns() >= failure->retry_ns)
        return false;
    error_format(error, ERROR_BAD_FILE, "%s", failure->reason);
    return true;
}

/* A file that crashes or hangs the helper is left alone for a while, or each query would wait. */
static void remember_failure(struct last_failure *failure, const struct error *error)
{
    if (!strcmp(error->code, ERROR_BAD_FILE) || !strcmp(error->code, ERROR_LIMIT))
        last_failure_set(failure, error->message, RETRY_SECONDS * SECOND);
}

static const char *why_no_copy(const struct module *module)
{
    if (module->refusal.reason)
        return module->refusal.reason;
    if (module->was_deleted)
        return "gprofd's copy of it was deleted, and is taken again when the same file next runs";
    if (module->offered)
        return "gprofd has no copy of it; the process could not open it";
    return "gprofd has no copy of it; that was deleted, or the process could not open the file";
}

static bool parse_symbols(struct visit *visit, struct symbol_table *table, struct error *error)
{
    struct module *module = visit->module;
    error_format(error, ERROR_NOT_FOUND, "%s", why_no_copy(module));
    if (!open_files(visit, error) || !check_files(visit, error))
        return false;
    pthread_mutex_unlock(&visit->store->lock);
    bool parsed = helper_read_symbols(table, &visit->files, error);
    pthread_mutex_lock(&visit->store->lock);
    if (!parsed)
        return false;
    const char *build_id = symbol_text(table, table->facts.build_id);
    if (module->build_id[0] && build_id[0] && strcmp(module->build_id, build_id) != 0)
        return error_set(error, ERROR_BAD_FILE, "it had been replaced by another build");
    if (!module->build_id[0])
        snprintf(module->build_id, sizeof module->build_id, "%s", build_id);
    module->stale_debug = table->facts.flags & MODULE_HAS_STALE_DEBUG_FILE;
    return true;
}

static bool load_table(struct visit *visit, unsigned roles, struct error *error)
{
    struct module *module = visit->module;
    if (roles == module->failed_roles && has_failed_lately(&module->symbols, error))
        return false;
    visit->table = calloc(1, sizeof *visit->table);
    if (!visit->table)
        return error_no_memory(error);
    *visit->table = (struct shared_table){.roles = roles, .users = 1};

    module->loading = true;
    bool parsed = parse_symbols(visit, &visit->table->table, error);
    module->loading = false;
    pthread_cond_broadcast(&visit->store->loaded);
    if (!parsed) {
        remember_failure(&module->symbols, error);
        module->failed_roles = roles;
        return false;
    }
    last_failure_set(&module->lines, NULL, 0);
    cache_put(visit->store, module, visit->table);
    find_shared_debug(visit);
    return true;
}

static const struct symbol_table *enter_module(struct visit *visit, const struct module_key *key,
                                               const char *build_id, struct error *error)
{
    struct module_store *store = visit->store;
    LOCKED(&store->lock);
    struct module *module = visit->module = module_intern(store, key);
    if (!module) {
        error_format(error, ERROR_LIMIT, "gprofd has no room for more of this user's modules");
        return NULL;
    }
    module->users++;
    if (!module->build_id[0])
        snprintf(module->build_id, sizeof module->build_id, "%s", build_id);
    while (module->loading)
        pthread_cond_wait(&store->loaded, &store->lock);

    unsigned roles = find_roles(store, module);
    if (!module->cached || (roles & ~module->cached->roles))
        return load_table(visit, roles, error) ? &visit->table->table : NULL;
    module->used_ns = monotonic_ns();
    visit->table = module->cached;
    visit->table->users++;
    return &visit->table->table;
}

static const struct symbol_table *open_module(void *context, const struct profile *profile,
                                              const struct profile_module *module,
                                              struct error *error)
{
    struct visit *visit = context;
    const struct symbol_table *table =
        enter_module(visit, &module->key, profile_text(profile, module->build_id), error);
    LOCKED(&visit->store->lock);
    if (table && visit->module->copying.reason && visit->module->held.fds[MODULE_CODE] >= 0)
        profile_note(
            visit->profile,
            "%s could not be copied (%s), so its names will not outlast a restart of gprofd.",
            profile_text(profile, module->path), visit->module->copying.reason);
    return table;
}

static bool read_lines(void *context, const struct line_request *request, struct line_table *lines,
                       struct error *error)
{
    struct visit *visit = context;
    LOCKED(&visit->store->lock);
    find_shared_debug(visit);
    error_format(error, ERROR_NOT_FOUND, "gprofd no longer has a copy of it");
    if (has_failed_lately(&visit->module->lines, error) || !open_files(visit, error) ||
        !check_files(visit, error))
        return false;
    pthread_mutex_unlock(&visit->store->lock);
    bool parsed = helper_read_lines(lines, &visit->files, request, error);
    pthread_mutex_lock(&visit->store->lock);
    if (!parsed)
        remember_failure(&visit->module->lines, error);
    return parsed;
}

bool module_store_symbolize(struct module_store *store, struct profile *profile, unsigned detail,
                            struct error *error)
{
    struct visit visit = visit_of(store, profile);
    struct symbol_source source = {&visit, open_module, read_lines, leave_module};
    return profile_symbolize(profile, detail, &source, error);
}

bool module_store_match(struct module_store *store, const struct module_key *key, const char *glob,
                        struct address_ranges *ranges, struct error *error)
{
    CLEANUP(leave_module) struct visit visit = visit_of(store, NULL);
    const struct symbol_table *table = enter_module(&visit, key, "", error);
    if (!table)
        return error_set(error, error->code, "a module's names could not be read: %s",
                         error->message);
    ARRAY_EACH (symbol, &table->symbols)
        if (!(symbol->flags & (SYMBOL_UNNAMED | SYMBOL_STUB)) &&
            name_matches(glob, symbol_text(table, symbol->name)) &&
            !ARRAY_PUSH(&ranges->list,
                        (struct address_range){symbol->address, symbol->address + symbol->size}))
            return error_no_memory(error);
    return true;
}

bool module_store_visit(struct module_store *store, const struct module_key *key,
                        symbol_table_visitor *visitor, void *context, struct error *error)
{
    CLEANUP(leave_module) struct visit visit = visit_of(store, NULL);
    const struct symbol_table *table = enter_module(&visit, key, "", error);
    if (table)
        visitor(context, table);
    return table;
}

static bool has_inlined(const struct visit *visit)
{
    LOCKED(&visit->store->lock);
    return visit->table->inlined.functions.count;
}

/* It takes a pass over all the DWARF, and each of a run's processes asks for it. */
static bool load_inlined(struct visit *visit, struct error *error)
{
    AUTO_LINE_TABLE struct line_table inlined = {0};
    if (!read_lines(visit, &(struct line_request){.inlined = true}, &inlined, error))
        return false;
    LOCKED(&visit->store->lock);
    cache_add_inlined(visit->store, visit->module, visit->table, &inlined);
    return visit->table->inlined.functions.count;
}

bool module_store_find_inlined(struct module_store *store, const struct module_key *key,
                               const char *glob, struct buffer *name)
{
    struct error error;
    CLEANUP(leave_module) struct visit visit = visit_of(store, NULL);
    const struct symbol_table *table = enter_module(&visit, key, "", &error);
    if (!table || !(table->facts.flags & MODULE_HAS_DWARF) ||
        !(has_inlined(&visit) || load_inlined(&visit, &error)))
        return false;
    const struct line_table *inlined = &visit.table->inlined;
    ARRAY_EACH (function, &inlined->functions) {
        const char *text = line_text(inlined, function->name);
        if (*text && name_matches(glob, text)) {
            buffer_add(name, text);
            return true;
        }
    }
    return false;
}
