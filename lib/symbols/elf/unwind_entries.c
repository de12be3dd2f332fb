/* Takes the extent of each function from .eh_frame, which stripping leaves in place. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/base/reader.h"
#include "lib/symbols/elf/candidates.h"

enum { FORMAT_BITS = 0x0f, BASE_BITS = 0x70 };

struct common_entry {
    uint64_t key; /* its offset */
    uint8_t encoding;
};

static uint64_t read_number(struct reader *reader, uint8_t encoding)
{
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: {
        uint64_t value;
        reader_copy(reader, &value, sizeof value);
        return value;
    }
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4: {
        int32_t value;
        reader_copy(reader, &value, sizeof value);
        return encoding & DW_EH_PE_signed ? (uint64_t)(int64_t)value : (uint32_t)value;
    }
    default: /* no linker uses the others for addresses */
        reader->failed = true;
        return 0;
    }
}

/* How the entries that share this one write their addresses. */
static uint8_t address_encoding(const Dwarf_CIE *common)
{
    if (common->augmentation[0] != 'z' || !common->augmentation_data)
        return DW_EH_PE_absptr;
    struct reader data = reader_of(common->augmentation_data, common->augmentation_data_size);
    for (const char *letter = common->augmentation + 1; *letter; letter++) {
        uint8_t encoding = 0;
        if (strchr("LPR", *letter))
            reader_copy(&data, &encoding, 1);
        if (*letter == 'P')
            read_number(&data, encoding);
        if (*letter == 'R')
            return data.failed ? DW_EH_PE_omit : encoding;
    }
    return DW_EH_PE_absptr;
}

static void add_entry(struct candidates *candidates, const Dwarf_FDE *entry, uint8_t encoding,
                      uint64_t entry_address)
{
    struct reader reader = reader_of(entry->start, (size_t)(entry->end - entry->start));
    uint64_t start = read_number(&reader, encoding);
    uint64_t size = read_number(&reader, encoding);
    uint8_t base = encoding & BASE_BITS;
    if (reader.failed || !start || !size || (base != DW_EH_PE_pcrel && base != DW_EH_PE_absptr))
        return;
    candidates_add(candidates, (struct candidate){
                                   .address = start + (base == DW_EH_PE_pcrel ? entry_address : 0),
                                   .size = size,
                                   .name = "",
                                   .flags = SYMBOL_UNNAMED | SYMBOL_LOCAL,
                                   .penalty = UINT32_MAX,
                               });
}

bool candidates_from_unwind_entries(struct candidates *candidates, Elf *code)
{
    struct section section;
    Elf_Data *data = section_find(&section, code, ".eh_frame") ? elf_rawdata(section.handle, 0) : 0;
    const unsigned char *identity = (const unsigned char *)elf_getident(code, NULL);
    if (!data || !data->d_buf || !identity)
        return false;

    AUTO_TABLE TABLE(struct common_entry) commons = {0};
    size_t before = candidates->list.count;
    Dwarf_CFI_Entry entry;
    for (uint64_t offset = 0, next;
         dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0 && next > offset;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            struct common_entry *common = TABLE_INTERN(&commons, &offset);
            candidates->failed |= !common;
            if (common)
                common->encoding = address_encoding(&entry.cie);
            continue;
        }
        const struct common_entry *common = TABLE_FIND(&commons, &entry.fde.CIE_pointer);
        uint64_t position = (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        if (common)
            add_entry(candidates, &entry.fde, common->encoding, section.header.sh_addr + position);
    }
    return candidates->list.count > before;
}
