/* Keeps a connection's modules. */
#include "daemon/agents/module_map.h"

#include <stdio.h>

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
    char *copy = make_room_for(map, module->id) ? strdup(path) : NULL;
    struct mapped_module *mapped = copy ? TABLE_INTERN(&map->modules, &module->id) : NULL;
    if (!mapped) {
        free(copy);
        return false;
    }
    if (mapped->path)
        map->size -= sizeof *mapped + strlen(mapped->path);
    free(mapped->path);
    *mapped = (struct mapped_module){
        .key = module->id, .file = *file, .flags = module->flags & KEPT_FLAGS, .path = copy};
    for (size_t i = 0; i < module->build_id_size; i++)
        snprintf(mapped->build_id + 2 * i, 3, "%02x", module->build_id[i]);
    map->size += sizeof *mapped + strlen(path);
    map->has_patchable |= (module->flags & WIRE_MODULE_PATCHABLE) != 0;
    map->catalog = 0;
    return true;
}

bool module_map_bind(struct module_map *map, struct catalog *catalog, int64_t catalog_id)
{
    if (map->catalog == catalog_id)
        return true;
    ARRAY_EACH (module, &map->modules) {
        uint32_t id =
            catalog_module(catalog, &module->file, module->path, module->build_id, module->flags);
        if (id == NO_ID)
            return false;
        map->in_catalog.items[module->key] = (uint16_t)(id + 1);
    }
    map->catalog = catalog_id;
    return true;
}

void module_map_free(struct module_map *map)
{
    ARRAY_EACH (module, &map->modules)
        free(module->path);
    table_free(&map->modules);
    ARRAY_FREE(&map->in_catalog);
}
