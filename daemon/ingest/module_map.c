/* Keeps a connection's modules. */
#include "daemon/ingest/module_map.h"

#include "lib/symbols/elf/elf_file.h"

enum { KEPT_FLAGS = WIRE_MODULE_EXECUTABLE | WIRE_MODULE_HOOKED | WIRE_MODULE_PATCHABLE };

static bool make_room_for(struct module_map *map, uint32_t id)
{
    while (map->in_catalog.count <= id) {
        if (!ARRAY_PUSH(&map->in_catalog, 0))
            return false;
        map->size += sizeof(uint16_t);
    }
    return true;
}

bool module_map_define(struct module_map *map, const struct wire_module *module, const char *path,
                       const struct module_key *file)
{
    char *copy =
        make_room_for(map, module->id) && ARRAY_RESERVE(&map->fresh, 1) ? strdup(path) : NULL;
    struct mapped_module *mapped = copy ? TABLE_INTERN(&map->modules, &module->id) : NULL;
    if (!mapped) {
        free(copy);
        return false;
    }
    if (mapped->path)
        map->size -= sizeof *mapped + strlen(mapped->path);
    free(mapped->path);
    map->definitions++;
    map->patchable_count += (module->flags & ~mapped->flags & WIRE_MODULE_PATCHABLE) != 0;
    if (!mapped->is_fresh)
        map->fresh.items[map->fresh.count++] = TABLE_ID(&map->modules, mapped);
    *mapped = (struct mapped_module){.key = module->id,
                                     .file = *file,
                                     .flags = module->flags & KEPT_FLAGS,
                                     .kind = (uint16_t)module->kind,
                                     .is_fresh = true,
                                     .path = copy};
    build_id_to_text(module->build_id, module->build_id_size, mapped->build_id);
    map->size += sizeof *mapped + strlen(path);
    return true;
}

static uint64_t fingerprint_of(const struct module_map *map, uint32_t id)
{
    uint64_t pair = (uint64_t)id << 32 | map->in_catalog.items[id];
    return map->in_catalog.items[id] ? hash_bytes(&pair, sizeof pair) : 0;
}

static bool bind_module(struct module_map *map, struct catalog *catalog,
                        struct mapped_module *module)
{
    uint32_t id = catalog_module(catalog, &module->file, module->path, module->build_id,
                                 module->flags, module->kind);
    if (id == NO_ID)
        return false;
    map->fingerprint ^= fingerprint_of(map, module->key);
    map->in_catalog.items[module->key] = (uint16_t)(id + 1);
    map->fingerprint ^= fingerprint_of(map, module->key);
    module->is_fresh = false;
    return true;
}

size_t module_map_unbound(const struct module_map *map, int64_t catalog_id)
{
    return map->catalog == catalog_id ? map->fresh.count : map->modules.count;
}

bool module_map_bind(struct module_map *map, struct catalog *catalog, int64_t catalog_id)
{
    for (size_t i = 0, count = module_map_unbound(map, catalog_id); i < count; i++) {
        size_t position = map->catalog == catalog_id ? map->fresh.items[i] : i;
        if (!bind_module(map, catalog, &map->modules.items[position]))
            return false;
    }
    map->catalog = catalog_id;
    map->fresh.count = 0;
    return true;
}

void module_map_free(struct module_map *map)
{
    ARRAY_EACH (module, &map->modules)
        free(module->path);
    table_free(&map->modules);
    ARRAY_FREE(&map->in_catalog);
    ARRAY_FREE(&map->fresh);
}
