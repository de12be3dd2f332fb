/* The modules that one connection has defined, and where each is in its run's catalog. Loop only.
 */
#ifndef DAEMON_INGEST_MODULE_MAP_H
#define DAEMON_INGEST_MODULE_MAP_H

#include "daemon/encoding/catalog.h"

struct mapped_module {
    uint32_t key; /* its id on the wire */
    struct module_key file;
    uint16_t flags;
    uint16_t kind;
    bool is_fresh; /* it is in the map's list of that name */
    char *path;
    char build_id[2 * WIRE_MAX_BUILD_ID + 1];
};

/* A zeroed one is empty. */
struct module_map {
    TABLE(struct mapped_module) modules;
    size_t size; /* bytes of memory, roughly */
    size_t patchable_count;
    size_t definitions; /* a module that is loaded again has another */

    int64_t catalog;            /* the one that the rest is good for */
    ARRAY(uint16_t) in_catalog; /* by wire id: as in a catalog_location, so 0 for none */
    uint64_t fingerprint;       /* equal for maps that translate alike */
    ARRAY(uint32_t) fresh;      /* positions of the modules defined since it was last bound */
};

/* Whether an order may choose its functions. The agent's own have the names of libc's. */
static inline bool module_has_choosable_functions(const struct mapped_module *module)
{
    return module->kind == MODULE_KIND_ELF && !strstr(basename(module->path), "libgprof-agent");
}

/* These two are false when out of memory. */
bool module_map_define(struct module_map *map, const struct wire_module *module, const char *path,
                       const struct module_key *file);
bool module_map_bind(struct module_map *map, struct catalog *catalog, int64_t catalog_id);

/* The most modules that binding would add to that catalog. */
size_t module_map_unbound(const struct module_map *map, int64_t catalog_id);

/* From the wire's form to the catalog's. Code in a module that is not defined is unknown. */
static inline uint64_t module_map_translate(const struct module_map *map, uint64_t address)
{
    uint32_t id = WIRE_ADDRESS_MODULE(address);
    uint64_t module = id < map->in_catalog.count ? map->in_catalog.items[id] : 0;
    if (module)
        return WIRE_ADDRESS(module, WIRE_ADDRESS_OFFSET(address));
    return address <= WIRE_MARKER_OVERFLOW || WIRE_IS_NUMBER(address) ? address
                                                                      : WIRE_MARKER_UNKNOWN;
}

void module_map_free(struct module_map *map);

#endif
