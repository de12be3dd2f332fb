/* Reads a loaded module's dynamic section, and looks names up in its hash table. */
#include "common/dynamic.h"

enum { MOST_ENTRIES = 4096, MOST_SYMBOLS = 1 << 24, LONGEST_CHAIN = 4096, HIDDEN_VERSION = 0x8000 };

struct gnu_hash {
    uint32_t bucket_count;
    uint32_t first_symbol; /* those before it are not in the table */
    uintptr_t buckets;
    uintptr_t chains;
};

static uint32_t word_at(const struct dynamic *dynamic, uintptr_t table, uint64_t index)
{
    return (uint32_t)memory_peek(dynamic->memory, table + index * sizeof(uint32_t),
                                 sizeof(uint32_t));
}

static void take_entry(struct dynamic *dynamic, uint64_t tag, uint64_t value)
{
    /* The loader adds the bias in place, unless the section is read-only. */
    uintptr_t address = value < dynamic->bias ? value + dynamic->bias : value;
    switch (tag) {
    case DT_SYMTAB:
        dynamic->symbols = address;
        break;
    case DT_STRTAB:
        dynamic->texts = address;
        break;
    case DT_VERSYM:
        dynamic->versions = address;
        break;
    case DT_GNU_HASH:
        dynamic->gnu_hash = address;
        break;
    case DT_HASH:
        dynamic->hash = address;
        break;
    case DT_STRSZ:
        dynamic->texts_size = value;
        break;
    case DT_SONAME:
        dynamic->soname = value;
        break;
    case DT_RELA:
    case DT_JMPREL:
        dynamic->relocations[tag == DT_JMPREL].start = address;
        break;
    case DT_RELASZ:
    case DT_PLTRELSZ:
        dynamic->relocations[tag == DT_PLTRELSZ].count = value / sizeof(Elf64_Rela);
        break;
    default:
        break;
    }
}

bool dynamic_read(struct dynamic *dynamic, struct memory *memory, uintptr_t bias, uintptr_t address)
{
    *dynamic = (struct dynamic){.memory = memory, .bias = bias};
    uint64_t relative_count = 0, tag;
    for (int i = 0; i < MOST_ENTRIES && (tag = memory_peek(memory, address, sizeof tag)); i++) {
        uint64_t value = memory_peek(memory, address + sizeof tag, sizeof value);
        take_entry(dynamic, tag, value);
        relative_count = tag == DT_RELACOUNT ? value : relative_count;
        address += sizeof(Elf64_Dyn);
    }
    struct relocations *data = &dynamic->relocations[0];
    if (relative_count <= data->count) {
        data->start += relative_count * sizeof(Elf64_Rela);
        data->count -= relative_count;
    }
    return dynamic->symbols && dynamic->texts;
}

static char letter_at(const struct dynamic *dynamic, uint64_t offset)
{
    return (char)(offset < dynamic->texts_size
                      ? memory_peek(dynamic->memory, dynamic->texts + offset, 1)
                      : 0);
}

void dynamic_text(const struct dynamic *dynamic, uint64_t offset, char *text, size_t capacity)
{
    size_t length = 0;
    while (length < capacity - 1 && (text[length] = letter_at(dynamic, offset + length)))
        length++;
    text[length] = '\0';
}

bool dynamic_text_is(const struct dynamic *dynamic, uint64_t offset, const char *text)
{
    for (; letter_at(dynamic, offset) == *text; offset++)
        if (!*text++)
            return true;
    return false;
}

bool dynamic_is_glibc(const struct dynamic *dynamic)
{
    return dynamic_text_is(dynamic, dynamic->soname, "libc.so.6") ||
           dynamic_text_is(dynamic, dynamic->soname, "libpthread.so.0") ||
           dynamic_text_is(dynamic, dynamic->soname, "libdl.so.2");
}

static struct gnu_hash read_gnu_hash(const struct dynamic *dynamic)
{
    enum { BUCKET_COUNT, FIRST_SYMBOL, FILTER_SIZE, FILTER_SHIFT, HEADER_WORDS };
    uintptr_t table = dynamic->gnu_hash;
    struct gnu_hash hash = {word_at(dynamic, table, BUCKET_COUNT),
                            word_at(dynamic, table, FIRST_SYMBOL), 0, 0};
    hash.buckets = table + HEADER_WORDS * sizeof(uint32_t) +
                   word_at(dynamic, table, FILTER_SIZE) * sizeof(uint64_t);
    hash.chains = hash.buckets + hash.bucket_count * sizeof(uint32_t);
    return hash;
}

static bool ends_chain(const struct dynamic *dynamic, const struct gnu_hash *hash, uint32_t index)
{
    return word_at(dynamic, hash->chains, index - hash->first_symbol) & 1;
}

uint32_t dynamic_symbol_count(const struct dynamic *dynamic)
{
    if (!dynamic->gnu_hash) {
        uint32_t count = word_at(dynamic, dynamic->hash, 1);
        return count < MOST_SYMBOLS ? count : 0;
    }
    struct gnu_hash hash = read_gnu_hash(dynamic);
    uint32_t last = 0;
    for (uint32_t i = 0; i < hash.bucket_count && i < MOST_SYMBOLS; i++) {
        uint32_t first = word_at(dynamic, hash.buckets, i);
        last = first > last ? first : last;
    }
    for (int i = 0; last && i < LONGEST_CHAIN && !ends_chain(dynamic, &hash, last); i++)
        last++;
    return last < MOST_SYMBOLS ? last + 1 : 0;
}

void dynamic_symbol(const struct dynamic *dynamic, uint32_t index, Elf64_Sym *symbol)
{
    uintptr_t address = dynamic->symbols + index * sizeof *symbol;
    struct cursor cursor = {dynamic->memory, address, address + sizeof *symbol, false};
    symbol->st_name = (Elf64_Word)cursor_unsigned(&cursor, sizeof symbol->st_name);
    symbol->st_info = (uint8_t)cursor_unsigned(&cursor, sizeof symbol->st_info);
    symbol->st_other = (uint8_t)cursor_unsigned(&cursor, sizeof symbol->st_other);
    symbol->st_shndx = (Elf64_Section)cursor_unsigned(&cursor, sizeof symbol->st_shndx);
    symbol->st_value = cursor_unsigned(&cursor, sizeof symbol->st_value);
    symbol->st_size = cursor_unsigned(&cursor, sizeof symbol->st_size);
}

static bool defines(const struct dynamic *dynamic, uint32_t index, const char *name)
{
    Elf64_Sym symbol;
    dynamic_symbol(dynamic, index, &symbol);
    return symbol.st_shndx != SHN_UNDEF && dynamic_text_is(dynamic, symbol.st_name, name);
}

static uint32_t find_by_gnu_hash(const struct dynamic *dynamic, const char *name, uint32_t after)
{
    struct gnu_hash hash = read_gnu_hash(dynamic);
    uint32_t code = 5381;
    for (const char *letter = name; *letter; letter++)
        code = code * 33 + (uint8_t)*letter;
    uint32_t index =
        hash.bucket_count ? word_at(dynamic, hash.buckets, code % hash.bucket_count) : 0;
    for (int i = 0; index && i < LONGEST_CHAIN; i++, index++) {
        uint32_t link = word_at(dynamic, hash.chains, index - hash.first_symbol);
        if (index > after && (link | 1) == (code | 1) && defines(dynamic, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

uint32_t dynamic_find_next(const struct dynamic *dynamic, const char *name, uint32_t after)
{
    if (dynamic->gnu_hash)
        return find_by_gnu_hash(dynamic, name, after);
    for (uint32_t index = after + 1, count = dynamic_symbol_count(dynamic); index < count; index++)
        if (defines(dynamic, index, name))
            return index;
    return 0;
}

bool dynamic_find(const struct dynamic *dynamic, const char *name, Elf64_Sym *symbol)
{
    for (uint32_t index = 0; (index = dynamic_find_next(dynamic, name, index));) {
        uintptr_t version = dynamic->versions + index * sizeof(Elf64_Versym);
        if (!dynamic->versions ||
            !(memory_peek(dynamic->memory, version, sizeof(Elf64_Versym)) & HIDDEN_VERSION)) {
            dynamic_symbol(dynamic, index, symbol);
            return true;
        }
    }
    return false;
}
