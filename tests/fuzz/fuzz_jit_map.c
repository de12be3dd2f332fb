/* Reads a JIT compiler's map that grows in two steps, and checks what each address is named.
 *
 * Sources: agent/jit/map_file.c agent/jit/code_index.c agent/modules/names.c agent/base/sys.c
 * Sources: agent/base/own_memory.c agent/base/tally.c agent/base/text.c agent/base/vector.c
 * Options: -max_len=40000 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/jit/map_file.h"
#include "agent/modules/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { BUDGET = 4096, ADDRESSES = 512 };

static void read_all(struct map_file *map, struct code_index *index)
{
    if (!map_file_look(map))
        abort();
    do {
        int64_t budget = BUDGET;
        map_file_read(map, index, &budget);
    } while (map->is_behind);
    if (map->position > map->size)
        abort();
}

/* Returns the digest of the name, or 0. */
static uint64_t check_name(const struct map_file *map, struct code_index *index, uint64_t address)
{
    const struct named_code *code = code_index_find(index, address);
    if (!code)
        return 0;
    const char *name = map_file_name(map, code);
    if (address < code->start || address >= code->end || !name || !*name ||
        strlen(name) > MOST_NAME_BYTES || strchr(name, '\n') ||
        names_address(MODULE_KIND_JIT, name) != code->name)
        abort();
    return code->name;
}

static void read_in_steps(const uint8_t *data, size_t first, size_t size, uint64_t *names)
{
    struct map_file map;
    struct code_index index = {0};
    map_file_init(&map, 0, 0); /* No process has that pid, so the open file stands. */
    map.fd = memfd_create("map", 0);
    if (write(map.fd, data, first) < 0)
        abort();
    read_all(&map, &index);
    if (first < size && write(map.fd, data + first, size - first) < 0)
        abort();
    read_all(&map, &index);
    for (uint64_t i = 0; i < ADDRESSES; i++)
        names[i] = check_name(&map, &index, i - ADDRESSES / 8);
    map_file_close(&map);
    code_index_free(&index);
}

/* Where the writer paused must make no difference. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t at_once[ADDRESSES], in_steps[ADDRESSES];
    read_in_steps(data, size, size, at_once);
    read_in_steps(data, size ? size * data[size - 1] / 256 : 0, size, in_steps);
    if (memcmp(at_once, in_steps, sizeof at_once) != 0)
        abort();
    return 0;
}
