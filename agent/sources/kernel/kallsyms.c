/* Reads the kernel's symbols into a sorted table. Runs in the sender. */
#include "agent/sources/kernel/kallsyms.h"

#include <fcntl.h>

#include "agent/base/text.h"
#include "agent/base/vector.h"

enum { READ_SIZE = 16 << 10, LARGEST_FUNCTION = 256 << 10, NO_NAME = 0 };

/* One with no name only ends the function before it. */
struct symbol {
    uint64_t address;
    uint64_t name; /* an offset in the names */
};

/* The names follow the symbols. */
struct table {
    size_t size;
    size_t count;
    _Atomic bool is_whole;
    struct symbol symbols[];
};

struct listing {
    struct vector symbols;
    struct vector names;
    bool failed;
};

static struct table *_Atomic table;

/* `take` gets each line without its newline, and is false to stop. True if it had them all. */
static bool read_lines(const char *path, bool (*take)(void *context, char *line), void *context,
                       void (*meanwhile)(void))
{
    struct vector text = {0};
    int fd = sys_open(AT_FDCWD, path);
    long size = -1;
    bool goes_on = fd >= 0;
    while (goes_on && vector_reserve(&text, READ_SIZE) &&
           (size = sys_call(SYS_read, fd, text.bytes + text.size, READ_SIZE)) > 0) {
        char *line = text.bytes, *end = text.bytes + text.size + size;
        for (char *at = line; goes_on && at < end; at++) {
            if (*at == '\n') {
                *at = '\0';
                goes_on = take(context, line);
                line = at + 1;
            }
        }
        text.size = (size_t)(end - line);
        bytes_copy(text.bytes, line, text.size);
        if (meanwhile)
            meanwhile();
    }
    sys_close(fd);
    vector_free(&text);
    return size == 0;
}

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". NULL if it is no function.
 * BPF programs and trampolines come and go unannounced, so their names would soon be wrong. */
static const char *parse_function(char *line, uint64_t *address)
{
    const char *type = line;
    *address = text_number(&type, 16);
    if (*type++ != ' ' || !(*type == 't' || *type == 'T' || *type == 'w' || *type == 'W') ||
        type[1] != ' ')
        return NULL;
    char *name = line + (type - line) + 2, *end = name;
    while (*end && *end != '\t')
        end++;
    if (text_equal(end, "\t[bpf]") || text_after(end, "\t[__builtin__"))
        return NULL;
    *end = '\0';
    const char *padded = text_after(name, "__pfx_");
    return padded ? padded : name;
}

/* Until the first function: earlier lines may be offsets, which are zero for everyone. */
static bool look_for_address(void *is_shown, char *line)
{
    uint64_t address;
    bool is_function = parse_function(line, &address);
    *(bool *)is_shown = is_function && address;
    return !is_function;
}

bool kallsyms_is_shown(const char *path)
{
    bool is_shown = false;
    read_lines(path, look_for_address, &is_shown, NULL);
    return is_shown;
}

static bool add_symbol(void *context, char *line)
{
    struct listing *listing = context;
    struct symbol symbol = {0, NO_NAME};
    const char *name = parse_function(line, &symbol.address);
    if (!symbol.address || (name && *name == '$')) /* Arm's marks of code and data */
        return true;
    if (listing->symbols.size) {
        const struct symbol *last = (void *)(listing->symbols.bytes + listing->symbols.size);
        last--;
        bool follows = symbol.address >= last->address;
        bool is_near = follows && symbol.address - last->address < LARGEST_FUNCTION;
        if (is_near && text_equal(name ? name : "", listing->names.bytes + last->name))
            return true;
    }
    if (name) {
        symbol.name = listing->names.size;
        listing->failed |= !vector_append(&listing->names, name, text_length(name) + 1);
    }
    listing->failed |= !vector_append(&listing->symbols, &symbol, sizeof symbol);
    return !listing->failed;
}

/* Of those at one address, the last is the one to use: the function that was listed first. */
static bool comes_before(const struct symbol *a, const struct symbol *b)
{
    return a->address != b->address ? a->address < b->address : a->name - 1 > b->name - 1;
}

/* A Shell sort, which is quick here since only the modules are out of order. */
static void sort(struct symbol *symbols, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (size_t i = gap; i < count; i++) {
            struct symbol moved = symbols[i];
            size_t place = i;
            for (; place >= gap && comes_before(&moved, &symbols[place - gap]); place -= gap)
                symbols[place] = symbols[place - gap];
            symbols[place] = moved;
        }
    }
}

static void publish(const struct listing *listing)
{
    size_t size = sizeof(struct table) + listing->symbols.size + listing->names.size;
    struct table *made = sys_map(size);
    if (!made)
        return;
    made->size = size;
    made->count = listing->symbols.size / sizeof(struct symbol);
    table = made; /* at once, so that a forked child can always free it */
    bytes_copy(made->symbols, listing->symbols.bytes, listing->symbols.size);
    bytes_copy(made->symbols + made->count, listing->names.bytes, listing->names.size);
    made->is_whole = true;
}

bool kallsyms_load(const char *path, void (*meanwhile)(void))
{
    kallsyms_free();
    struct listing listing = {0};
    if (kallsyms_is_shown(path) && vector_extend(&listing.names, 1) &&
        read_lines(path, add_symbol, &listing, meanwhile)) {
        sort((void *)listing.symbols.bytes, listing.symbols.size / sizeof(struct symbol));
        publish(&listing);
    }
    vector_free(&listing.symbols);
    vector_free(&listing.names);
    return kallsyms_is_loaded();
}

bool kallsyms_is_loaded(void)
{
    return table && table->is_whole;
}

void kallsyms_free(void)
{
    struct table *old = table;
    table = NULL;
    if (old)
        sys_unmap(old, old->size);
}

const char *kallsyms_find(uint64_t address)
{
    if (!kallsyms_is_loaded())
        return NULL;
    const struct symbol *symbols = table->symbols;
    size_t above = 0;
    for (size_t high = table->count; above < high;) {
        size_t middle = (above + high) / 2;
        if (symbols[middle].address <= address)
            above = middle + 1;
        else
            high = middle;
    }
    const struct symbol *found = above ? &symbols[above - 1] : NULL;
    return found && found->name != NO_NAME && address - found->address < LARGEST_FUNCTION
               ? (const char *)(symbols + table->count) + found->name
               : NULL;
}

/* A line is "NAME SIZE USERS DEPENDENTS STATE ADDRESS", of which the middle three change. */
static bool digest_module(void *digest, char *line)
{
    uint64_t words[] = {*(uint64_t *)digest, 0};
    unsigned field = 0;
    for (; *line; field += *line++ == ' ')
        if (field < 2 || field == 5)
            words[1] = words[1] * 131 + (uint8_t)*line;
    *(uint64_t *)digest = hash_words(words, LENGTH_OF(words));
    return true;
}

uint64_t kallsyms_digest_modules(const char *path)
{
    uint64_t digest = 0;
    read_lines(path, digest_module, &digest, NULL);
    return digest;
}
