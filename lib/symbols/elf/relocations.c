/* Reads the dynamic relocations of x86-64 and aarch64. */
#include "lib/symbols/elf/relocations.h"

/* The two CPUs' numbers do not overlap. */
static enum relocation_kind kind_of(uint64_t type)
{
    switch (type) {
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_GLOB_DAT:
    case R_AARCH64_JUMP_SLOT:
    case R_AARCH64_GLOB_DAT:
        return RELOCATION_IMPORT;
    case R_X86_64_IRELATIVE:
    case R_AARCH64_IRELATIVE:
        return RELOCATION_INDIRECT;
    case R_X86_64_RELATIVE:
    case R_AARCH64_RELATIVE:
        return RELOCATION_RELATIVE;
    default:
        return RELOCATION_OTHER;
    }
}

static const char *symbol_name(const struct section *relocations, uint64_t index)
{
    Elf_Scn *symbols = elf_getscn(relocations->elf, relocations->header.sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!symbols || !gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)index, &symbol))
        return NULL;
    return elf_strptr(relocations->elf, header.sh_link, symbol.st_name);
}

bool relocation_next(struct relocation *relocation)
{
    struct section *section = &relocation->section;
    GElf_Rela entry;
    while (!relocation->data || !gelf_getrela(relocation->data, relocation->index++, &entry)) {
        if (!section_next(section))
            return false;
        bool loaded = section->header.sh_type == SHT_RELA && (section->header.sh_flags & SHF_ALLOC);
        relocation->data = loaded ? elf_getdata(section->handle, NULL) : NULL;
        relocation->index = 0;
    }
    relocation->kind = kind_of(GELF_R_TYPE(entry.r_info));
    relocation->slot = entry.r_offset;
    relocation->target = (uint64_t)entry.r_addend;
    relocation->name = NULL;
    if (relocation->kind == RELOCATION_IMPORT) {
        relocation->name = symbol_name(section, GELF_R_SYM(entry.r_info));
        if (!relocation->name || !relocation->name[0])
            relocation->kind = RELOCATION_OTHER;
    }
    return true;
}
