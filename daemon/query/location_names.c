/* Matches a catalog's SERIES_NAME with the locations that a profile has so far. */
#include "daemon/query/location_names.h"

#include "lib/symbols/listed_names.h"

static struct profile_location *find_location(struct profile *profile,
                                              const struct catalog_copy *catalog, uint32_t location)
{
    uint64_t address = catalog->locations.items[location].key;
    uint32_t position = WIRE_ADDRESS_MODULE(address);
    const struct profile_module *module =
        position ? TABLE_FIND(&profile->modules, &catalog->modules.items[position - 1].key.file)
                 : NULL;
    if (!module)
        return NULL;
    struct location_key key = {WIRE_ADDRESS_OFFSET(address), TABLE_ID(&profile->modules, module)};
    return TABLE_FIND(&profile->locations, &key);
}

void location_names_add(struct profile *profile, const struct catalog_copy *catalog)
{
    ARRAY_EACH (series, &catalog->series) {
        if (series->key.kind != SERIES_NAME)
            continue;
        struct profile_location *location = find_location(profile, catalog, series->key.subject);
        if (location && !location->name)
            location->name =
                profile_string(profile, catalog->texts.entries.items[series->key.detail].bytes);
    }
}

bool location_names_are_missing(const struct profile *profile)
{
    ARRAY_EACH (location, &profile->locations)
        if (!location->name && location->key.module < profile->modules.count &&
            listed_module_path(profile->modules.items[location->key.module].kind))
            return true;
    return false;
}
