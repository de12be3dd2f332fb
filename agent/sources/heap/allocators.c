/* Keeps the table of allocators' functions, and their hooks. Runs in the sender.
 *
 * A module is an allocator if it has a malloc and a free. An operator new elsewhere gets its memory
 * from one of those, so it needs no hook. */
#include "agent/sources/heap/allocators.h"

#include "agent/base/text.h"
#include "agent/batch/batch.h"
#include "agent/modules/modules.h"
#include "agent/sources/heap/blocks.h"
#include "agent/sources/heap/names.h"
#include "agent/sources/heap/sampling.h"

struct module_state {
    bool is_searched;
    bool has_malloc;
    bool has_free;
    bool was_tried; /* since the hooks were last removed */
    bool is_cut_short;
};

DEFINE_PART(module, module_state, state_of);

struct heap_entry heap_entries[MOST_HEAP_ENTRIES];
static size_t entry_count;

#define ENTRIES_EACH(item)                                                                         \
    for (struct heap_entry * (item) = heap_entries; (item) < heap_entries + entry_count; (item)++)

static struct heap_entry *vacant_entry(void)
{
    ENTRIES_EACH(entry)
    if (!entry->module)
        return entry;
    return entry_count < MOST_HEAP_ENTRIES ? &heap_entries[entry_count++] : NULL;
}

/* A caller that was compiled with its callee may rely on the registers that this leaves alone.
 * These libraries' functions can all reach the kernel, so none is left alone. */
static bool changes_all_scratch_registers(const struct module *module)
{
    static const char names[][sizeof "libjemalloc.so"] = {"libc.so", "libc-2.", "libjemalloc.so",
                                                          "libtcmalloc", "libmimalloc"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (text_after(text_base_name(module->path), names[i]))
            return true;
    return false;
}

static void choose_code(struct patch_hook *hook, const struct module *module, enum call_form form)
{
    hook->code = heap_hooks[form].code;
    if (!heap_hooks[form].guard.start)
        return;
    bool is_short = form == FORM_RELEASE && changes_all_scratch_registers(module);
    hook->guard = is_short ? &heap_short_release_guard : &heap_hooks[form].guard;
    hook->guard_value = is_short ? (intptr_t)blocks_filter : thread_local_offset(&heap_countdown);
}

static void add_entry(const struct module *module, const struct allocator_name *name,
                      const struct symbol *symbol)
{
    state_of(module)->has_malloc |= text_equal(name->name, "malloc");
    state_of(module)->has_free |= text_equal(name->name, "free");
    ENTRIES_EACH(entry)
    if (entry->module == module && entry->hook.function == symbol->address)
        return;
    struct heap_entry *entry = vacant_entry();
    state_of(module)->is_cut_short |= !entry;
    if (!entry)
        return;
    bytes_zero(entry, sizeof *entry);
    entry->hook.function = symbol->address;
    entry->hook.layer = PATCH_LAYER_HEAP;
    if (name->form < FORM_LIMIT)
        choose_code(&entry->hook, module, name->form);
    entry->hook.tag = (int32_t)((char *)&entry->hook.next - (char *)heap_entries);
    entry->form = name->form;
    entry->name = name->name;
    entry->size = symbol->size;
    entry->module = module;
}

static bool is_allocator(const struct module *module)
{
    struct module_state *state = state_of(module);
    if (!state->is_searched && modules_is_settled(module)) {
        names_visit(module, add_entry);
        state->is_searched = true;
    }
    return state->has_malloc && state->has_free;
}

static void set_hooked(struct heap_entry *entry, bool is_hooked)
{
    if (is_hooked)
        patch_add_hook(&entry->hook);
    else if (entry->is_hooked)
        patch_remove_hook(&entry->hook);
    entry->is_hooked = is_hooked;
    entry->is_watched = false;
}

static void add_hooks(const struct module *module)
{
    bool wants_hooks = is_allocator(module) && !state_of(module)->is_cut_short;
    state_of(module)->was_tried = state_of(module)->is_searched;
    ENTRIES_EACH(entry)
    if (entry->module == module && wants_hooks && entry->hook.code)
        set_hooked(entry, true);
}

/* Without its free, every block of an allocator would look like a leak. */
static bool lacks_free(const struct module *module)
{
    ENTRIES_EACH(entry)
    if (entry->module == module && entry->hook.obstacle && text_equal(entry->name, "free"))
        return true;
    return false;
}

static bool watch_what_is_hooked(void)
{
    bool any = false;
    ENTRIES_EACH(entry)
    {
        entry->is_watched = entry->is_hooked && !entry->hook.obstacle && !lacks_free(entry->module);
        any |= entry->is_watched;
    }
    return any;
}

static void remove_unwatched(void)
{
    ENTRIES_EACH(entry)
    if (!entry->is_watched && !entry->hook.obstacle)
        set_hooked(entry, false);
    patch_commit();
}

static bool is_new(const struct module *module)
{
    return module->loaded && !state_of(module)->was_tried;
}

int allocators_hook(void)
{
    if (!heap_hooks[FORM_SIZE].code)
        return -ENOTSUP;
    MODULES_EACH (module)
        if (is_new(module))
            add_hooks(module);
    int result = patch_commit();
    if (result == 0 && !watch_what_is_hooked())
        result = -ENOENT;
    remove_unwatched();
    return result;
}

bool allocators_may_be_new(void)
{
    MODULES_EACH (module)
        if (is_new(module))
            return true;
    return false;
}

void allocators_unhook(void)
{
    ENTRIES_EACH(entry)
    set_hooked(entry, false);
    MODULES_EACH (module)
        state_of(module)->was_tried = false;
    if (!modules_dlclose_began())
        patch_commit();
}

static void note(const struct module *module, const char *subject, const char *reason,
                 const char *outcome)
{
    char sentence[512];
    struct text text = TEXT_IN(sentence);
    text_add(&text, subject);
    text_add(&text, " in ");
    text_add_part(&text, text_base_name(module->path), sizeof sentence / 4);
    text_add(&text, " is not hooked, since ");
    text_add(&text, reason);
    text_add(&text, outcome);
    batch_add_note(sentence);
}

/* Of malloc and mi_malloc, say, one is the other or calls it. */
static bool has_watched_namesake(const struct heap_entry *unwatched)
{
    ENTRIES_EACH(entry)
    if (entry->module == unwatched->module && entry->is_watched && entry->name == unwatched->name)
        return true;
    return false;
}

void allocators_note_obstacles(void)
{
    static const char missing[] = ", so that allocator's blocks are missing from the heap";
    ENTRIES_EACH(entry)
    {
        /* Before glibc 2.32 the loader has an allocator, which it uses only at the start. */
        if (!entry->is_hooked || !entry->hook.obstacle || entry->hook.obstacle == OBSTACLE_RUNTIME)
            continue;
        const char *reason = obstacle_text(entry->hook.obstacle);
        if (text_equal(entry->name, "free"))
            note(entry->module, entry->name, reason, missing);
        else if (!lacks_free(entry->module) && !has_watched_namesake(entry))
            note(entry->module, entry->name, reason,
                 entry->form >= FORM_RESIZE ? ", so blocks that it frees may show as held"
                                            : ", so its blocks may be missing from the heap");
    }
    MODULES_EACH (module)
        if (state_of(module)->is_cut_short && is_allocator(module))
            note(module, "malloc", "the process has too many allocators", missing);
}

/* Any other module may call its own allocator. */
static bool is_only_an_allocator(const struct module *module)
{
    if (module->wire.flags & WIRE_MODULE_EXECUTABLE)
        return false;
    for (const char *rest = text_base_name(module->path); *rest; rest++)
        if (text_after(rest, "malloc"))
            return true;
    return false;
}

bool allocators_have_code_at(uintptr_t address)
{
    const struct module *module = modules_find(address);
    if (module && is_allocator(module) && is_only_an_allocator(module))
        return true;
    ENTRIES_EACH(entry)
    if (entry->module && address - entry->hook.function < entry->size)
        return true;
    return false;
}

void allocators_forget_module(struct module *module)
{
    ENTRIES_EACH(entry)
    {
        if (entry->module == module) {
            set_hooked(entry, false);
            entry->module = NULL;
        }
    }
    bytes_zero(state_of(module), sizeof(struct module_state));
}
