/* Keeps sites in one arena, with a list of spare ones for each size. Safe everywhere.
 *
 * A site is found by its hash alone, since the sender rewrites its addresses. The index forgets on
 * a collision, which only makes a second site for the same place. */
#include "agent/sources/heap/sites.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum {
    CELL_SIZE = 64,
    CELLS = 1 << SITE_ID_BITS,
    INDEX_SLOTS = 1 << 14,
    MOST_WORDS = MOST_LABEL_WORDS + WIRE_MAX_DEPTH + 1,
    MOST_CELLS = (sizeof(struct site) + MOST_WORDS * sizeof(uint64_t)) / CELL_SIZE + 1,
};

/* As a site's `users`. */
#define SPARE UINT32_MAX

static struct arena {
    _Atomic uint32_t used_cells;
    _Atomic uint32_t first_changed;
    uint32_t first_known;
    _Atomic uint64_t spare[MOST_CELLS + 1]; /* an id, under a count of changes that prevents ABA */
    _Atomic uint32_t index[INDEX_SLOTS];
    _Alignas(CELL_SIZE) char cells[CELLS][CELL_SIZE];
} * arena;

bool sites_open(void)
{
    if (!arena)
        arena = sys_map(sizeof *arena);
    return arena;
}

uint32_t site_id(const struct site *site)
{
    return (uint32_t)(((const char *)site - arena->cells[0]) / CELL_SIZE);
}

struct site *site_with_id(uint32_t id)
{
    return id ? (void *)arena->cells[id] : NULL;
}

static uint64_t with_first(uint64_t list, uint32_t id)
{
    return ((list >> 32) + 1) << 32 | id;
}

static struct site *take_spare(size_t cells)
{
    uint64_t list = arena->spare[cells];
    struct site *site;
    while ((site = site_with_id((uint32_t)list)) &&
           !atomic_compare_exchange_weak(&arena->spare[cells], &list, with_first(list, site->next)))
        continue;
    return site;
}

static void make_spare(struct site *site)
{
    _Atomic uint64_t *spare = &arena->spare[site->cells];
    uint64_t list = *spare;
    do
        site->next = (uint32_t)list;
    while (!atomic_compare_exchange_weak(spare, &list, with_first(list, site_id(site))));
}

static struct site *take_unused(size_t cells)
{
    uint32_t used = arena->used_cells;
    do
        if (used + cells >= CELLS)
            return NULL;
    while (!atomic_compare_exchange_weak(&arena->used_cells, &used, used + (uint32_t)cells));
    struct site *site = site_with_id(used + 1);
    site->cells = (uint16_t)cells;
    return site;
}

static uint64_t hash_of(const struct site_key *key)
{
    const struct site_origin *origin = &key->origin;
    const uint64_t parts[] = {
        key->stack_digest,
        key->labels_digest,
        (uintptr_t)origin->thread,
        (uint64_t)origin->thread_number << 32 | origin->watch,
        (uint64_t)origin->interval << 32 | origin->code_generation,
    };
    return hash_words(parts, LENGTH_OF(parts));
}

struct site *sites_add(const struct site_key *key, const struct site_contents *contents)
{
    size_t words = contents->label_words + contents->depth + 1;
    size_t cells = (sizeof(struct site) + words * sizeof(uint64_t) + CELL_SIZE - 1) / CELL_SIZE;
    struct site *site = take_spare(cells);
    if (!site)
        site = take_unused(cells);
    for (size_t more = cells + 1; !site && more <= MOST_CELLS; more++)
        site = take_spare(more);
    if (!site)
        return NULL;
    bytes_zero(&site->whole, sizeof *site - offsetof(struct site, whole));
    site->whole = contents->whole;
    site->label_words = (uint16_t)contents->label_words;
    site->depth = (uint16_t)contents->depth;
    site->hash = hash_of(key);
    site->origin = key->origin;
    bytes_copy(site->words, contents->labels, site->label_words * sizeof(uint64_t));
    bytes_copy(site->words + site->label_words, contents->addresses,
               site->depth * sizeof(uint64_t));
    site->users = 1;
    arena->index[site->hash % INDEX_SLOTS] = site_id(site);
    return site;
}

static bool add_user(struct site *site)
{
    uint32_t users = site->users;
    while (users != SPARE && !atomic_compare_exchange_weak(&site->users, &users, users + 1))
        continue;
    return users != SPARE;
}

struct site *sites_find(const struct site_key *key)
{
    uint64_t hash = hash_of(key);
    struct site *site = site_with_id(arena->index[hash % INDEX_SLOTS]);
    if (!site || !add_user(site))
        return NULL;
    if (site->hash == hash)
        return site;
    site_release(site);
    return NULL;
}

void site_release(struct site *site)
{
    site->users--;
}

void site_mark_changed(struct site *site)
{
    if (site->is_changed || atomic_exchange(&site->is_changed, true))
        return;
    uint32_t first = arena->first_changed;
    do
        site->next = first;
    while (!atomic_compare_exchange_weak(&arena->first_changed, &first, site_id(site)));
}

void sites_visit_changed(void (*visit)(struct site *site))
{
    uint32_t next = atomic_exchange(&arena->first_changed, 0);
    for (struct site *site; (site = site_with_id(next));) {
        next = site->next;
        site->is_changed = false;
        if (!site->is_known) {
            site->is_known = true;
            site->next_known = arena->first_known;
            arena->first_known = site_id(site);
        }
        visit(site);
    }
}

void sites_visit_known(void (*visit)(struct site *site))
{
    for (struct site *site = site_with_id(arena->first_known); site;
         site = site_with_id(site->next_known))
        visit(site);
}

/* Its last user may have left a change, which only shows for certain once nobody can enter. */
static bool retire(struct site *site)
{
    uint32_t none = 0;
    if (site->users || !atomic_compare_exchange_strong(&site->users, &none, SPARE))
        return false;
    if (!site->is_changed)
        return true;
    site->users = 0;
    return false;
}

void sites_sweep(void)
{
    uint32_t *link = &arena->first_known;
    for (struct site *site; (site = site_with_id(*link));) {
        if (retire(site)) {
            *link = site->next_known;
            make_spare(site);
        } else {
            link = &site->next_known;
        }
    }
}

void sites_forget(void)
{
    if (arena && sys_call(SYS_madvise, arena, sizeof *arena, MADV_DONTNEED) < 0)
        bytes_zero(arena, offsetof(struct arena, cells) + (arena->used_cells + 1UL) * CELL_SIZE);
}
