/* Defines the module of each kind that has no file, and keeps each name as a series. */
#include "daemon/ingest/names.h"

#include "lib/symbols/listed_names.h"

/* An owner's processes share a module of each kind, since equal addresses mean equal names. */
static bool define_module(struct batch_names *names, struct frame frame)
{
    struct wire_named_module named;
    frame_structure(&frame, &named, sizeof named);
    const char *path = listed_module_path(named.kind);
    names->has_unknown_kind |= !path;
    const struct mapped_module *known = TABLE_FIND(&names->modules->modules, &named.id);
    if (!path || known)
        return true;
    struct module_key key;
    uint32_t words[sizeof key / sizeof(uint32_t)] = {names->owner, named.kind};
    memcpy(&key, words, sizeof key);
    struct wire_module module = {.id = named.id, .kind = named.kind};
    return module_map_define(names->modules, &module, path, &key) &&
           module_map_bind(names->modules, names->catalog, names->modules->catalog);
}

static bool keep_name(struct batch_names *names, uint64_t address, uint32_t text)
{
    struct catalog *catalog = names->catalog;
    struct series_key key = {SERIES_NAME, catalog_thread(catalog, 0, 0), 0, text};
    key.subject = catalog_location(catalog, module_map_translate(names->modules, address));
    return catalog_series(catalog, key) != NO_ID;
}

static bool take_name(struct batch_names *names, struct frame frame)
{
    struct wire_name name;
    frame_structure(&frame, &name, sizeof name);
    uint32_t id = WIRE_ADDRESS_MODULE(name.address);
    const struct mapped_module *module = TABLE_FIND(&names->modules->modules, &id);
    if (!module || module->kind == MODULE_KIND_ELF)
        return true;
    if (name.same_as) {
        const struct batch_name *same = TABLE_FIND(&names->table, &name.same_as);
        return !same ||
               (catalog_module(names->catalog, &LATE_NAMES_KEY, "", "", 0, module->kind) != NO_ID &&
                keep_name(names, name.address, same->text));
    }
    const char *text = reader_text(&frame.tail);
    struct batch_name *known = TABLE_INTERN(&names->table, &name.address);
    if (known)
        known->text = catalog_text(names->catalog, text, strlen(text));
    return known && keep_name(names, name.address, known->text);
}

bool batch_names_take(struct batch_names *names, struct frame frame)
{
    return (frame.type == WIRE_NAME ? take_name : define_module)(names, frame);
}
