/* Keeps the names that were used lately, in two generations. Runs in the sender. */
#include "agent/modules/names.h"

#include "agent/base/tally.h"
#include "agent/base/text.h"

enum { GENERATION_BYTES = 1 << 20 };

#define RESERVED_BIT (UINT64_C(1) << 47)

struct generation {
    struct tally places; /* address -> offset in `texts` */
    struct vector texts;
};

static struct {
    struct generation recent, older;
    uint64_t last_reserved;
} names;

uint64_t names_era = 1;

void names_start(void)
{
    names_era++;
    bytes_zero(&names, sizeof names);
}

static void free_generation(struct generation *generation)
{
    tally_free(&generation->places);
    vector_free(&generation->texts);
}

void names_free(void)
{
    names_era++;
    free_generation(&names.recent);
    free_generation(&names.older);
}

/* FNV-1a. Addresses are stored, so this never changes. */
uint64_t names_address(enum module_kind kind, const char *name)
{
    uint64_t digest = 0xcbf29ce484222325;
    for (; *name; name++)
        digest = (digest ^ (uint8_t)*name) * 0x100000001b3;
    return WIRE_ADDRESS(kind, (digest ^ digest >> 47) % RESERVED_BIT);
}

static const char *find_in(struct generation *generation, uint64_t address)
{
    const struct tally_entry *place =
        generation->places.count ? tally_get(&generation->places, &address, 1, 0) : NULL;
    return place ? generation->texts.bytes + place->values[0] : NULL;
}

/* `name` may be in the older generation, so that one is freed last. */
static const char *keep(uint64_t address, const char *name)
{
    struct generation dropped = {0}, *recent = &names.recent;
    if (recent->texts.size + recent->places.entries.size > GENERATION_BYTES) {
        names_era++;
        dropped = names.older;
        names.older = *recent;
        bytes_zero(recent, sizeof *recent);
    }
    size_t offset = recent->texts.size;
    struct tally_entry *place = vector_append(&recent->texts, name, text_length(name) + 1)
                                    ? tally_get(&recent->places, &address, 1, SIZE_MAX)
                                    : NULL;
    free_generation(&dropped);
    if (!place)
        return NULL;
    place->values[0] = (int64_t)offset;
    return recent->texts.bytes + offset;
}

uint64_t names_add(enum module_kind kind, const char *name)
{
    uint64_t address = names_address(kind, name);
    return find_in(&names.recent, address) || keep(address, name) ? address : WIRE_MARKER_UNKNOWN;
}

const char *names_find(uint64_t address)
{
    const char *name = find_in(&names.recent, address);
    if (name)
        return name;
    name = find_in(&names.older, address);
    return name ? keep(address, name) : NULL;
}

uint64_t names_reserve(enum module_kind kind)
{
    if (!names.last_reserved)
        sys_random(&names.last_reserved, sizeof names.last_reserved);
    return WIRE_ADDRESS(kind, RESERVED_BIT | ++names.last_reserved % RESERVED_BIT);
}

void names_copy(uint64_t reserved, uint64_t named)
{
    static char copy[WIRE_MAX_TEXT];
    const char *name = names_find(named);
    if (name) {
        text_copy(copy, sizeof copy, name);
        keep(reserved, copy);
    }
}
