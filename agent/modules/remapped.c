/* Looks for second mappings of modules, less and less often. Runs in the sender. */
#include "agent/modules/remapped.h"

#include "agent/base/text.h"
#include "agent/modules/maps.h"
#include "agent/modules/modules.h"

enum { MOST_MAPPINGS = 64, LONGEST_PAUSE_SECONDS = 64 };

struct second_mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset; /* of `start`, as the module's own address */
    uint32_t module;
};

static struct second_mapping mappings[MOST_MAPPINGS];

static struct {
    size_t count;
    int64_t pause_seconds;
    int64_t next_scan_ns;
    bool is_checked; /* in this round */
} state;

void remapped_start(void)
{
    bytes_zero(&state, sizeof state);
}

static void add(const struct mapping *mapping, struct module *module)
{
    static struct elf_headers headers;
    if (!module_read_headers(module->header, &headers))
        return;
    for (size_t i = 0; i < headers.file.e_phnum && state.count < MOST_MAPPINGS; i++) {
        const Elf64_Phdr *segment = &headers.segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
            mapping->offset >= segment->p_offset + segment->p_filesz ||
            mapping->offset + (mapping->end - mapping->start) <= segment->p_offset)
            continue;
        mappings[state.count++] = (struct second_mapping){
            mapping->start, mapping->end, mapping->offset - segment->p_offset + segment->p_vaddr,
            module->wire.id};
        module->withheld = false;
        return;
    }
}

static void visit(const struct mapping *mapping)
{
    if (!mapping->executable)
        return;
    MODULES_EACH (module) {
        bool is_elsewhere = mapping->end <= module->start || mapping->start >= module->end;
        if (module->loaded && module->mapped_inode == mapping->inode && is_elsewhere &&
            text_equal(module->path, mapping->path)) {
            add(mapping, module);
            return;
        }
    }
}

static void scan_if_due(void)
{
    int64_t now = sys_now();
    if (now < state.next_scan_ns)
        return;
    state.count = 0;
    maps_visit(visit);
    state.pause_seconds = LESSER(2 * state.pause_seconds + 1, LONGEST_PAUSE_SECONDS);
    state.next_scan_ns = now + state.pause_seconds * NS_PER_SECOND;
}

void remapped_begin_round(void)
{
    state.is_checked = false;
}

uint64_t remapped_address(uintptr_t address)
{
    if (!state.is_checked)
        scan_if_due();
    state.is_checked = true;
    for (const struct second_mapping *at = mappings; at < mappings + state.count; at++)
        if (address >= at->start && address < at->end)
            return WIRE_ADDRESS(at->module, WIRE_ADDRESS_OFFSET(address - at->start + at->offset));
    return 0;
}
