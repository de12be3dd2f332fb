/* Keeps the list of modules in step with the process's mappings. Runs in the sender. */
#include "agent/modules/modules.h"

#include <limits.h>
#include <link.h>
#include <sys/auxv.h>

#include "agent/base/text.h"
#include "agent/base/vector.h"
#include "agent/modules/maps.h"
#include "agent/modules/names.h"
#include "agent/unwind/loader.h"
#include "agent/unwind/unwind.h"

enum { ARENA_SIZE = 16 << 10, MOST_IMAGE_BYTES = 64 << 10 };

struct range {
    uintptr_t start;
    uintptr_t end;
    struct module *module;
};

static struct module *_Atomic first;
static uintptr_t executable_headers, page_size;
static const char *executable_name;
static void (*on_unload)(struct module *);

static struct {
    struct vector ranges; /* of the loaded modules, sorted */
    bool ranges_current;
    char *arena;
    size_t arena_left;
    bool scanned_this_round;
    int64_t next_speculative_scan; /* where the loader cannot say whether one is needed */
    unsigned closing_threads;      /* inside dlclose */
    int64_t closing_since_ns;
} state;

/* Takes no lock. `header` may be NULL. */
static const void *ask_loader(uintptr_t address, uintptr_t *header)
{
    struct loaded_object found;
    if (!loader_find(address, &found))
        return NULL;
    if (header)
        *header = found.start;
    return found.link_map;
}

void modules_init(void (*unloaded)(struct module *))
{
    static char name[PATH_MAX / 4];
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    text_copy(name, sizeof name, started_as ? started_as : "");
    executable_name = name;
    on_unload = unloaded;
    executable_headers = getauxval(AT_PHDR);
    page_size = sys_page_size();
}

struct module *modules_first(void)
{
    return first;
}

struct module *modules_executable(void)
{
    MODULES_EACH (module)
        if (module->wire.flags & WIRE_MODULE_EXECUTABLE)
            return module;
    return NULL;
}

static void sort_ranges(void)
{
    state.ranges.size = 0;
    MODULES_EACH (module) {
        struct range *slot = module->loaded ? vector_extend(&state.ranges, sizeof *slot) : NULL;
        if (!slot)
            continue;
        for (; (char *)slot > state.ranges.bytes && slot[-1].start > module->start; slot--)
            slot[0] = slot[-1];
        *slot = (struct range){module->start, module->end, module};
    }
    VECTOR_EACH (struct range, range, &state.ranges)
        if ((char *)range > state.ranges.bytes)
            range[-1].end = LESSER(range[-1].end, range->start); /* see lies_in_gap */
    state.ranges_current = true;
}

static struct module *look_up(uintptr_t address)
{
    if (!state.ranges_current)
        sort_ranges();
    const struct range *ranges = (const void *)state.ranges.bytes;
    for (size_t low = 0, high = state.ranges.size / sizeof *ranges; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < ranges[middle].start)
            high = middle;
        else if (address >= ranges[middle].end)
            low = middle + 1;
        else
            return ranges[middle].module;
    }
    return NULL;
}

static void tell_unwinder(const struct module *module)
{
    if (!loader_answers() && module->eh_frame_hdr)
        unwind_add_module(module->start, module->end, (const void *)module->eh_frame_hdr);
}

static void unload(struct module *module)
{
    module->loaded = false;
    module->last_batch = UINT64_MAX; /* until the round ends */
    on_unload(module);
    state.ranges_current = false;
    unwind_forget_code();
    MODULES_EACH (other)
        if (other->loaded)
            tell_unwinder(other);
}

static bool is_same_file(const struct wire_module *a, const struct wire_module *b)
{
    return a->device == b->device && a->inode == b->inode && a->file_size == b->file_size &&
           a->modified_ns == b->modified_ns &&
           bytes_equal(a->build_id, b->build_id, sizeof a->build_id);
}

static struct module *append(const struct module *found)
{
    size_t path_size = text_length(found->path) + 1;
    size_t size = PARTS_SIZE(module) + PART_SPAN(sizeof *found + path_size);
    if (first && first->wire.id == WIRE_MAX_MODULES)
        return NULL;
    if (state.arena_left < size) {
        state.arena = sys_map(ARENA_SIZE);
        state.arena_left = state.arena ? ARENA_SIZE : 0;
        if (!state.arena)
            return NULL;
    }
    struct module *module = (void *)(state.arena + PARTS_SIZE(module));
    state.arena += size;
    state.arena_left -= size;
    text_copy((char *)(module + 1), path_size, found->path);
    module->path = (char *)(module + 1);
    module->wire.id = first ? first->wire.id + 1 : FIRST_FILE_MODULE;
    module->file = module->debug_file = -1;
    module->next = first;
    first = module;
    return module;
}

/* A file that is loaded again keeps its id, so a plugin host never runs out of them. */
static struct module *entry_for(const struct module *found)
{
    MODULES_EACH (module)
        if (!module->loaded && is_same_file(&module->wire, &found->wire) &&
            text_equal(module->path, found->path))
            return module;
    return append(found);
}

/* Between another's code and its data, as the vDSO does in the loader on aarch64. */
static bool lies_in_gap(const struct module *inner, const struct module *outer)
{
    return inner->start >= outer->text_end && inner->end < outer->end;
}

static void keep(struct module *found)
{
    MODULES_EACH (other)
        if (other->loaded && other->start < found->end && found->start < other->end &&
            !lies_in_gap(found, other) && !lies_in_gap(other, found))
            unload(other);
    struct module *module = entry_for(found);
    if (!module) {
        module_close(found);
        return;
    }
    module_close(module);
    found->next = module->next;
    found->path = module->path;
    found->wire.id = module->wire.id;
    found->wire.flags |= module->wire.flags & WIRE_MODULE_HOOKED;
    found->sent = false; /* even if it was here before: the daemon may have orders for it */
    found->link_map = ask_loader(found->text_start, NULL);
    found->mapped = true;
    bytes_copy(module, found, sizeof *module);
    module->loaded = true;
    state.ranges_current = false;
    tell_unwinder(module);
}

static void add_hex(struct text *text, uintptr_t number)
{
    for (int shift = (63 - __builtin_clzl(number)) & ~3; shift >= 0; shift -= 4)
        text_add_part(text, &"0123456789abcdef"[number >> shift & 15], 1);
}

/* The kernel's links reach a file that was replaced or deleted; map_files needs privilege. */
static void open_files(struct module *module, const struct elf_headers *headers,
                       const struct mapping *mapping)
{
    char link[sizeof "/proc/self/map_files/0123456789abcdef-0123456789abcdef"];
    struct text text = TEXT_IN(link);
    text_add(&text, "/proc/self/map_files/");
    add_hex(&text, mapping->start);
    text_add(&text, "-");
    add_hex(&text, mapping->end);

    const char *paths[4], **next = paths;
    if (module->wire.flags & WIRE_MODULE_EXECUTABLE)
        *next++ = "/proc/self/exe";
    if (!mapping->deleted)
        *next++ = mapping->path;
    *next++ = link;
    *next = NULL;
    module_open(module, headers, paths);
}

static void describe_vdso(struct module *module, const struct mapping *mapping)
{
    module->path = "linux-vdso.so.1";
    module->wire.image_size = (uint32_t)LESSER(mapping->end - mapping->start, MOST_IMAGE_BYTES);
    module->wire.file_size = module->wire.image_size;
}

static void add(const struct mapping *mapping, const struct elf_headers *headers, uintptr_t bias)
{
    struct module found;
    bytes_zero(&found, sizeof found);
    found.path = mapping->path;
    found.header = mapping->header;
    found.bias = bias;
    found.wire.inode = found.mapped_inode = mapping->inode;
    found.file = found.debug_file = -1;
    module_measure(&found, headers);
    if (executable_headers >= found.start && executable_headers < found.end)
        found.wire.flags |= WIRE_MODULE_EXECUTABLE;
    if (text_equal(mapping->path, VDSO_PATH))
        describe_vdso(&found, mapping);
    else
        open_files(&found, headers, mapping);
    keep(&found);
}

/* The bias comes from the segment that the mapping shows: linkers lay files out in many ways, and
 * one page of a file can be mapped several times. */
static void add_mapped(const struct mapping *mapping)
{
    static struct elf_headers headers;
    if (!mapping->header || !module_read_headers(mapping->header, &headers))
        return;
    for (size_t i = 0; i < headers.file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers.segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            mapping->offset >= (segment->p_offset & -page_size) &&
            mapping->offset < segment->p_offset + segment->p_filesz) {
            add(mapping, &headers,
                mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr);
            return;
        }
    }
}

static void reopen(struct module *module, const struct mapping *mapping)
{
    static struct elf_headers headers;
    struct wire_module known = module->wire;
    if (!module_read_headers(module->header, &headers))
        return;
    open_files(module, &headers, mapping);

    /* A file that was only touched is still the mapped one, but the daemon knows it otherwise. */
    if (!is_same_file(&known, &module->wire)) {
        module->wire = known;
        module_close(module);
    }
}

static void visit_mapping(const struct mapping *mapping)
{
    struct module *module = look_up(mapping->end - 1);
    if (module && (module->mapped_inode == mapping->inode || !module->mapped_inode)) {
        module->mapped = true;
        if (mapping->executable && module->file < 0 && !module->sent && !module->inherited &&
            !module->wire.image_size)
            reopen(module, mapping);
    } else if (mapping->executable) {
        add_mapped(mapping);
    }
}

/* Without /proc, the loader's records are all that there is. */
static void add_from_loader(uintptr_t address)
{
    static char path[PATH_MAX];
    static struct elf_headers headers;
    struct mapping mapping = {.start = address, .end = address + 1, .path = path};
    struct link_map map;
    const void *link_map = ask_loader(address, &mapping.header);
    if (!link_map || !sys_peek(&map, (uintptr_t)link_map, sizeof map) ||
        !module_read_headers(mapping.header, &headers))
        return;
    size_t length = 0;
    while (length < sizeof path - 1 && sys_peek(&path[length], (uintptr_t)map.l_name + length, 1) &&
           path[length])
        length++;
    path[length] = '\0';
    if (!length)
        mapping.path = executable_name;
    add(&mapping, &headers, map.l_addr);
}

void modules_scan(void)
{
    state.scanned_this_round = true;
    if (!maps_visit(visit_mapping) && !first)
        add_from_loader(executable_headers);
}

void modules_begin_round(void)
{
    bool must_scan = false;
    MODULES_EACH (module) {
        if (module->loaded && module->link_map)
            module->mapped = ask_loader(module->text_start, NULL) == module->link_map;
        else if (module->loaded && !(module->wire.flags & WIRE_MODULE_EXECUTABLE) &&
                 !module->wire.image_size) {
            module->mapped = false;
            must_scan = true;
        }
    }
    state.scanned_this_round = must_scan;
    if (must_scan && !maps_visit(visit_mapping))
        MODULES_EACH (module)
            module->mapped |= !module->link_map;
}

void modules_end_round(uint64_t batch)
{
    MODULES_EACH (module) {
        if (module->loaded && !module->mapped)
            unload(module);
        else if (module->loaded && !module->link_map)
            module->link_map = ask_loader(module->text_start, NULL);
        if (module->last_batch == UINT64_MAX)
            module->last_batch = batch;
    }
    state.scanned_this_round = false;
}

struct module *modules_find(uintptr_t address)
{
    struct module *module = look_up(address);
    if (module) {
        module->withheld = false;
        return module;
    }

    /* Generated code is in no module, and must not cost a scan each time. */
    if (loader_answers() ? !ask_loader(address, NULL) : sys_now() < state.next_speculative_scan)
        return NULL;
    if (!state.scanned_this_round) {
        modules_scan();
        module = look_up(address);
    }
    if (!module) {
        add_from_loader(address);
        state.next_speculative_scan = sys_now() + NS_PER_SECOND;
        module = look_up(address);
    }
    return module;
}

bool modules_is_settled(const struct module *module)
{
    return module->loaded && (!loader_answers() || ask_loader(module->text_start, NULL));
}

void modules_begin_dlclose(uintptr_t address)
{
    state.closing_threads++;
    state.closing_since_ns = sys_now();
    /* This is the last chance, however recent a scan is. An old loader cannot be asked instead. */
    if (!look_up(address) && !loader_answers())
        modules_scan();
    modules_find(address);
}

void modules_end_dlclose(void)
{
    state.closing_threads -= state.closing_threads > 0;
}

int64_t modules_dlclose_began(void)
{
    return state.closing_threads ? state.closing_since_ns : 0;
}

void modules_after_fork(void)
{
    /* These say what can be counted, even where nothing ran. */
    enum { ALWAYS_SENT = WIRE_MODULE_EXECUTABLE | WIRE_MODULE_HOOKED | WIRE_MODULE_PATCHABLE };
    bytes_zero(&state, sizeof state);
    MODULES_EACH (module) {
        module->file = module->debug_file = -1;
        module->inherited = module->loaded && (module->inherited || module->sent);
        module->withheld = module->inherited && !(module->wire.flags & ALWAYS_SENT);
        module->sent = false;
        module->last_batch = 0;
    }
}

bool modules_are_inherited(void)
{
    MODULES_EACH (module)
        if (module->loaded && !module->inherited)
            return false;
    return first != NULL;
}

void modules_open_inherited(void)
{
    bool any = false;
    MODULES_EACH (module) {
        any |= module->inherited;
        if (module->inherited)
            module->inherited = module->withheld = module->sent = false;
    }
    if (any)
        modules_scan();
}
