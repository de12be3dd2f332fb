/* Gathers functions from .symtab, .dynsym and MiniDebugInfo, and ranks their aliases. */
#include "lib/symbols/elf/candidates.h"

#include <lzma.h>

#include "lib/symbols/names/names.h"
#include "lib/symbols/tables/sorted.h"

enum { MAX_MINI_DEBUG_SIZE = 256 << 20, UNPACK_STEP = 1 << 20, HIDDEN_VERSION = 0x8000 };

/* The worst comes first. They make malloc beat __libc_malloc, free beat cfree, and strchr index. */
enum penalty {
    PENALTY_LABEL = 1 << 7,
    PENALTY_CLONE = 1 << 6,
    PENALTY_OBSOLETE = 1 << 5,
    PENALTY_LOCAL = 1 << 4,
    PENALTY_UNDERSCORE = 1 << 1, /* for each leading one */
    MAX_UNDERSCORES = 7,
    PENALTY_WEAK = 1 << 0,
};

struct symbol_section {
    struct section section;
    Elf_Data *versions; /* for .dynsym, or NULL */
    Elf_Data *large_indexes;
    const char *unit;
    uint32_t unit_number;
};

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static uint32_t flags_of(const GElf_Sym *symbol, const char *name)
{
    uint32_t flags = 0;
    if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
        flags |= SYMBOL_LOCAL;
    if (GELF_ST_BIND(symbol->st_info) == STB_WEAK)
        flags |= SYMBOL_WEAK;
    if (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        flags |= SYMBOL_RESOLVER;
    const char *suffix = name + name_length_without_clone(name);
    if (*suffix)
        flags |= SYMBOL_CLONE;
    if (strstr(suffix, ".part."))
        flags |= SYMBOL_PART;
    return flags;
}

static uint32_t penalty_of(const struct candidate *candidate, bool label, bool obsolete)
{
    const char *name = candidate->name;
    /* The vDSO also has libc's names, which would make every call into it look recursive. */
    bool kernels = has_prefix(name, "__vdso_") || has_prefix(name, "__kernel_");
    size_t underscores = kernels ? 0 : strspn(name, "_");
    if (underscores > MAX_UNDERSCORES || has_prefix(name, "__GI_"))
        underscores = MAX_UNDERSCORES;
    const char *version = name + candidate->name_length;
    return (label ? PENALTY_LABEL : 0) | (candidate->flags & SYMBOL_CLONE ? PENALTY_CLONE : 0) |
           (obsolete || (version[0] && version[1] != '@') ? PENALTY_OBSOLETE : 0) |
           (candidate->flags & SYMBOL_LOCAL ? PENALTY_LOCAL : 0) |
           (uint32_t)underscores * PENALTY_UNDERSCORE |
           (candidate->flags & SYMBOL_WEAK ? PENALTY_WEAK : 0);
}

/* Libraries declare their aliases weak or obsolete, or give them names that C reserves. */
static bool may_be_folded(const struct candidate *candidate)
{
    const char *name = candidate->name;
    bool is_mangled = has_prefix(name, "_Z") || has_prefix(name, "_R");
    bool is_reserved = name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
    return candidate->size && !(candidate->penalty & (PENALTY_LABEL | PENALTY_OBSOLETE)) &&
           (is_mangled || !(is_reserved || (candidate->flags & SYMBOL_WEAK)));
}

/* Where the section of code that holds the symbol ends, or 0 if it is not code. */
static uint64_t end_of_code(Elf *elf, const GElf_Sym *symbol, Elf32_Word large_index)
{
    if (symbol->st_shndx >= SHN_LORESERVE && symbol->st_shndx != SHN_XINDEX)
        return 0;
    GElf_Shdr header;
    Elf_Scn *section =
        elf_getscn(elf, symbol->st_shndx == SHN_XINDEX ? large_index : symbol->st_shndx);
    if (!section || !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
        symbol->st_value - header.sh_addr >= header.sh_size)
        return 0;
    return header.sh_addr + header.sh_size;
}

static void consider(struct candidates *candidates, struct symbol_section *from, int index,
                     const GElf_Sym *symbol, Elf32_Word large_index)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    const char *name = elf_strptr(from->section.elf, from->section.header.sh_link, symbol->st_name);
    if (name && type == STT_FILE) {
        from->unit = name[0] && name[0] != '<' ? name : NULL; /* LTO's is <artificial> */
        from->unit_number++;
    }
    /* $x marks code on Arm, and mold names its stubs like puts$plt. */
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !name ||
        strchr("$@", name[0]) || has_prefix(name, ".L") || strstr(name, "$plt") ||
        !strcmp(name, "_PROCEDURE_LINKAGE_TABLE_"))
        return;
    uint64_t end = end_of_code(from->section.elf, symbol, large_index);
    if (!end)
        return;

    bool is_static = GELF_ST_BIND(symbol->st_info) == STB_LOCAL &&
                     GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT;
    size_t length = strcspn(name, "@");
    struct candidate candidate = {
        .address = symbol->st_value,
        .size = symbol->st_size,
        .limit = candidates->full ? end : 0,
        .name = name,
        .name_length = (uint32_t)(length < NAME_MAX_SIZE ? length : NAME_MAX_SIZE),
        .unit = is_static ? from->unit : NULL,
        .unit_number = from->unit_number,
        .flags = flags_of(symbol, name),
    };
    GElf_Versym version = 0;
    if (from->versions)
        gelf_getversym(from->versions, index, &version);
    candidate.penalty = penalty_of(&candidate, type == STT_NOTYPE, version & HIDDEN_VERSION);
    candidate.may_be_folded = type == STT_FUNC && may_be_folded(&candidate);
    candidates_add(candidates, candidate);
}

static Elf_Data *data_of(Elf *elf, const char *name)
{
    struct section section;
    return section_find(&section, elf, name) ? elf_getdata(section.handle, NULL) : NULL;
}

static bool add_section(struct candidates *candidates, Elf *elf, const char *name)
{
    struct symbol_section from = {0};
    if (!section_find(&from.section, elf, name))
        return false;
    if (from.section.header.sh_type == SHT_DYNSYM) {
        from.versions = data_of(elf, ".gnu.version");
    } else {
        from.large_indexes = data_of(elf, ".symtab_shndx");
        candidates->full = true;
    }
    Elf_Data *data = elf_getdata(from.section.handle, NULL);
    GElf_Sym symbol;
    Elf32_Word large_index;
    for (int i = 0; data && gelf_getsymshndx(data, from.large_indexes, i, &symbol, &large_index);
         i++)
        consider(candidates, &from, i, &symbol, large_index);
    return true;
}

static bool unpack_xz(struct buffer *out, const uint8_t *bytes, size_t size)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_SIZE, 0);
    stream.next_in = bytes;
    stream.avail_in = size;
    while (result == LZMA_OK && out->size < MAX_MINI_DEBUG_SIZE &&
           (stream.next_out = buffer_extend(out, UNPACK_STEP))) {
        stream.avail_out = UNPACK_STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        buffer_truncate(out, out->size - stream.avail_out);
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END && out->size;
}

static void add_mini_debug(struct candidates *candidates, Elf *code)
{
    struct section section;
    size_t size = 0;
    const uint8_t *packed =
        section_find(&section, code, ".gnu_debugdata") ? section_bytes(&section, &size) : NULL;
    struct buffer *image = &candidates->mini_debug_image;
    if (packed && unpack_xz(image, packed, size)) {
        candidates->mini_debug = elf_file_from_memory(image->data, image->size);
        add_section(candidates, candidates->mini_debug, ".symtab");
    }
    candidates->failed |= image->failed;
}

void candidates_from_symbols(struct candidates *candidates, const struct elf_module *module)
{
    if (!add_section(candidates, module->debug, ".symtab") &&
        !add_section(candidates, module->code, ".symtab"))
        add_mini_debug(candidates, module->code);
    add_section(candidates, module->code, ".dynsym");
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->penalty != b->penalty)
        return COMPARE(a->penalty, b->penalty);
    if (a->name_length != b->name_length)
        return COMPARE(a->name_length, b->name_length);
    return COMPARE(a->arrival, b->arrival);
}

void candidates_sort(struct candidates *candidates)
{
    ARRAY_SORT(&candidates->list, compare_candidates);
}

const struct candidate *candidates_find(const struct candidates *candidates, size_t count,
                                        uint64_t address)
{
    const struct candidate *items = candidates->list.items;
    size_t before = address ? count_up_to(items, count, sizeof *items, address - 1) : 0;
    return before < count && items[before].address == address ? &items[before] : NULL;
}

void candidates_free(struct candidates *candidates)
{
    ARRAY_FREE(&candidates->list);
    elf_file_close(&candidates->mini_debug);
    buffer_free(&candidates->mini_debug_image);
}
