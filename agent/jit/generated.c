/* Keeps the index in step with the maps, and remembers what they do not name yet. Runs in the
 * sender. */
#include "agent/jit/generated.h"

#include "agent/base/tally.h"
#include "agent/jit/map_file.h"
#include "agent/modules/names.h"
#include "agent/modules/remapped.h"

enum {
    MOST_MAPS = 4,
    ROUTINE_READ_BYTES = 1 << 20,
    THOROUGH_READ_BYTES = 16 << 20,
    MOST_WAITING = 1 << 17,
    PAUSE_NS_FOR_EACH_WAITING =
        100000, /* so that going through them takes under 0.5% of the time */
};

/* Oldest first, so that the process's own lines win. The pids outlast a fork. */
static struct map_file maps[MOST_MAPS];
static size_t map_count;

#define MAPS_EACH(map) for (struct map_file * (map) = maps; (map) < maps + map_count; (map)++)

static struct {
    bool is_seen;
    bool is_thorough;
    bool is_behind;
    bool must_reread;
    struct code_index index;

    struct tally waiting; /* address -> its reserved address, or 0 once it has been named */
    size_t waiting_count;
    bool has_new_lines;
    int64_t next_naming_ns;

    bool lacked_name; /* since the last explanation, like the next */
    bool lacked_room;
} state;

void generated_start(void)
{
    bytes_zero(&state, sizeof state);
    remapped_start();
    size_t dropped = map_count == MOST_MAPS;
    map_count -= dropped;
    for (size_t i = 0; i <= map_count; i++)
        map_file_init(&maps[i], i < map_count ? maps[i + dropped].pid : sys_pid(), (uint8_t)i);
    map_count++;
}

void generated_close(void)
{
    MAPS_EACH(map)
    map_file_close(map);
}

void generated_free(void)
{
    generated_close();
    code_index_free(&state.index);
    tally_free(&state.waiting);
    bytes_zero(&state, sizeof state);
    map_count = 0;
}

/* What an ancestor adds later is about its own code, so its map is taken as it was first found. */
static void read_maps(bool is_first)
{
    MAPS_EACH(map)
    if (is_first || map == &maps[map_count - 1] || (map->position && map->fd < 0))
        state.must_reread |= !map_file_look(map);
    if (state.must_reread) {
        code_index_free(&state.index);
        MAPS_EACH(map)
        map_file_rewind(map);
    }
    int64_t budget = state.is_thorough ? THOROUGH_READ_BYTES : ROUTINE_READ_BYTES;
    state.must_reread = state.is_behind = false;
    MAPS_EACH(map)
    {
        state.has_new_lines |= map_file_read(map, &state.index, &budget) != 0;
        state.is_behind |= map->is_behind;
    }
}

void generated_begin_round(bool is_thorough)
{
    state.is_thorough = is_thorough;
    remapped_begin_round();
    if (state.is_seen)
        read_maps(false);
}

/* 0 if no line names it. */
static uint64_t look_up(uintptr_t address)
{
    const struct named_code *code = state.is_behind ? NULL : code_index_find(&state.index, address);
    if (!code)
        return 0;
    if (names_find(code->name))
        return code->name;
    const char *name = map_file_name(&maps[code->file], code);
    if (name && names_address(MODULE_KIND_JIT, name) == code->name)
        return names_add(MODULE_KIND_JIT, name);
    state.must_reread |= maps[code->file].fd >= 0;
    return 0;
}

static uint64_t reserve(uint64_t address)
{
    struct tally_entry *entry =
        tally_get(&state.waiting, &address, 1, state.waiting.count < MOST_WAITING ? SIZE_MAX : 0);
    state.lacked_name = true;
    state.lacked_room |= !entry;
    if (!entry)
        return WIRE_MARKER_UNKNOWN;
    if (!entry->values[0]) {
        entry->values[0] = (int64_t)names_reserve(MODULE_KIND_JIT);
        state.waiting_count++;
    }
    return (uint64_t)entry->values[0];
}

uint64_t generated_address(uintptr_t address)
{
    if (!state.is_seen) {
        state.is_seen = true;
        read_maps(true);
    }
    uint64_t named = look_up(address);
    if (!named)
        named = remapped_address(address);
    return named ? named : reserve(address);
}

static void drop_named(void)
{
    struct tally kept = {0};
    TALLY_EACH (entry, &state.waiting) {
        struct tally_entry *copy =
            entry->values[0] ? tally_get(&kept, entry->key, 1, SIZE_MAX) : NULL;
        if (copy)
            copy->values[0] = entry->values[0];
    }
    tally_free(&state.waiting);
    state.waiting = kept;
    state.waiting_count = kept.count;
}

bool generated_name_reserved(bool (*take)(uint64_t reserved, uint64_t named))
{
    if (!state.has_new_lines || state.is_behind ||
        (!state.is_thorough && sys_now() < state.next_naming_ns))
        return false;
    TALLY_EACH (entry, &state.waiting) {
        uint64_t named = entry->values[0] ? look_up(entry->key[0]) : 0;
        if (!named)
            continue;
        if (!take((uint64_t)entry->values[0], named))
            return true;
        entry->values[0] = 0;
        state.waiting_count--;
    }
    if (state.waiting_count < state.waiting.count)
        drop_named();
    state.has_new_lines = false;
    state.next_naming_ns = sys_now() + (int64_t)state.waiting_count * PAUSE_NS_FOR_EACH_WAITING;
    return false;
}

static const char *problem_of(const struct map_file *map)
{
    if (map->problem)
        return map->problem;
    if (map->is_behind && state.is_thorough)
        return "was too long to read at once, so some code got its name late or never";
    if (map != &maps[map_count - 1])
        return NULL;
    if (state.index.has_forgotten)
        return "names over 131,072 pieces of code, so the oldest that had not run lately lost "
               "their names";
    return state.lacked_room ? "lacks over 131,072 sampled addresses, and cannot name the rest "
                               "afterwards: have it written sooner"
                             : NULL;
}

bool generated_explain(struct text *sentence)
{
    const char *problem = NULL;
    for (size_t i = map_count; state.lacked_name && !problem && i--;) {
        problem = problem_of(&maps[i]);
        if (problem) {
            text_add(sentence, "some generated code is [unknown]. ");
            map_file_add_path(&maps[i], sentence);
            text_add(sentence, " ");
            text_add(sentence, problem);
        }
    }
    state.lacked_name = state.lacked_room = false;
    return problem;
}
