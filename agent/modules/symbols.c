/* Reads ELF's hash tables and symbol tables. Runs in the sender.
 * Memory is read through the kernel, since the host may unmap it at any moment. */
#include "agent/modules/symbols.h"

#include <sys/mman.h>

#include "agent/base/text.h"

/* The words at the start of each kind of hash table. */
enum { BUCKET_COUNT, GNU_FIRST_SYMBOL, GNU_BLOOM_WORDS, GNU_HEAD_WORDS = 4, HEAD_WORDS = 2 };
enum { MOST_TAGS = 512, LONGEST_CHAIN = 4096 };

/* The loader relocates these in most modules, and not in all. */
static void note_tag(struct exports *exports, const Elf64_Dyn *tag)
{
    uintptr_t address = tag->d_un.d_ptr + (tag->d_un.d_ptr < exports->bias ? exports->bias : 0);
    if (tag->d_tag == DT_SYMTAB)
        exports->symbols = address;
    else if (tag->d_tag == DT_STRTAB)
        exports->names = address;
    else if (tag->d_tag == DT_GNU_HASH)
        exports->gnu_hash = address;
    else if (tag->d_tag == DT_HASH)
        exports->hash = address;
}

static void read_tags(struct exports *exports, const Elf64_Phdr *segment)
{
    Elf64_Dyn tags[MOST_TAGS];
    size_t count = LESSER(segment->p_memsz / sizeof *tags, MOST_TAGS);
    if (!sys_peek(tags, exports->bias + segment->p_vaddr, count * sizeof *tags))
        return;
    for (size_t i = 0; i < count && tags[i].d_tag != DT_NULL; i++)
        note_tag(exports, &tags[i]);
}

bool exports_open(struct exports *exports, const struct module *module)
{
    struct elf_headers headers;
    bytes_zero(exports, sizeof *exports);
    exports->bias = module->bias;
    if (!module_read_headers(module->header, &headers))
        return false;
    for (size_t i = 0; i < headers.file.e_phnum; i++)
        if (headers.segments[i].p_type == PT_DYNAMIC)
            read_tags(exports, &headers.segments[i]);
    uintptr_t table = exports->gnu_hash ? exports->gnu_hash : exports->hash;
    return exports->symbols && exports->names && table &&
           sys_peek(exports->head, table, sizeof exports->head) && exports->head[BUCKET_COUNT];
}

static bool describe(const Elf64_Sym *entry, uintptr_t bias, struct symbol *symbol)
{
    symbol->address = bias + entry->st_value;
    symbol->size = entry->st_size;
    symbol->is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL;
    return ELF64_ST_TYPE(entry->st_info) == STT_FUNC && entry->st_shndx != SHN_UNDEF;
}

static bool is_match(const struct exports *exports, uint32_t index, const char *name,
                     struct symbol *symbol)
{
    Elf64_Sym entry;
    char found[SYMBOL_NAME_SIZE];
    size_t size = LESSER(text_length(name) + 1, sizeof found);
    return sys_peek(&entry, exports->symbols + index * sizeof entry, sizeof entry) &&
           describe(&entry, exports->bias, symbol) &&
           sys_peek(found, exports->names + entry.st_name, size) && bytes_equal(found, name, size);
}

/* 0 where it cannot be read. */
static uint32_t word_at(uintptr_t words, size_t index)
{
    uint32_t word;
    return sys_peek(&word, words + index * sizeof word, sizeof word) ? word : 0;
}

/* A chain holds each symbol's hash, with the low bit set in the last. */
static bool find_by_gnu_hash(const struct exports *exports, const char *name, struct symbol *symbol)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *head = exports->head;
    size_t buckets = GNU_HEAD_WORDS + 2 * (size_t)head[GNU_BLOOM_WORDS];
    size_t chains = buckets + head[BUCKET_COUNT] - head[GNU_FIRST_SYMBOL];
    uint32_t index = word_at(exports->gnu_hash, buckets + hash % head[BUCKET_COUNT]);
    for (int left = LONGEST_CHAIN; index && left; left--) {
        uint32_t chained = word_at(exports->gnu_hash, chains + index);
        if ((chained | 1) == (hash | 1) && is_match(exports, index, name, symbol))
            return true;
        index = chained & 1 ? 0 : index + 1;
    }
    return false;
}

static bool find_by_hash(const struct exports *exports, const char *name, struct symbol *symbol)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    size_t buckets = exports->head[BUCKET_COUNT];
    uint32_t index = word_at(exports->hash, HEAD_WORDS + hash % buckets);
    for (int left = LONGEST_CHAIN; index && left; left--) {
        if (is_match(exports, index, name, symbol))
            return true;
        index = word_at(exports->hash, HEAD_WORDS + buckets + index);
    }
    return false;
}

bool exports_find(const struct exports *exports, const char *name, struct symbol *symbol)
{
    return (exports->gnu_hash ? find_by_gnu_hash : find_by_hash)(exports, name, symbol);
}

struct image {
    const char *bytes;
    size_t size;
};

/* NULL unless it lies inside. */
static const void *part_of(struct image image, uint64_t offset, uint64_t size, size_t alignment)
{
    bool fits = offset <= image.size && size <= image.size - offset && offset % alignment == 0;
    return fits ? image.bytes + offset : NULL;
}

static void visit_table(struct image image, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                        uintptr_t bias, symbol_visitor *visit, void *context)
{
    const Elf64_Sym *entries = part_of(image, table->sh_offset, table->sh_size, sizeof(uint64_t));
    const char *names = part_of(image, strings->sh_offset, strings->sh_size, 1);
    if (!entries || !names || !strings->sh_size || names[strings->sh_size - 1])
        return;
    for (size_t i = 0; i < table->sh_size / sizeof *entries; i++) {
        struct symbol symbol;
        if (describe(&entries[i], bias, &symbol) && entries[i].st_name < strings->sh_size)
            visit(context, names + entries[i].st_name, &symbol);
    }
}

/* Mapping it is safe, since the kernel lets nobody shorten a running program's file. */
void symbols_visit_executable(const struct module *module, symbol_visitor *visit, void *context)
{
    if (!(module->wire.flags & WIRE_MODULE_EXECUTABLE) || module->file < 0 ||
        module->wire.file_size < sizeof(Elf64_Ehdr))
        return;
    long mapped =
        sys_call(SYS_mmap, 0, module->wire.file_size, PROT_READ, MAP_PRIVATE, module->file, 0);
    if (mapped < 0)
        return;
    struct image image = {(const char *)mapped, module->wire.file_size};
    const Elf64_Ehdr *file = (const void *)image.bytes;
    const Elf64_Shdr *sections =
        part_of(image, file->e_shoff, file->e_shnum * sizeof *sections, sizeof(uint64_t));
    for (size_t i = 0; sections && i < file->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < file->e_shnum)
            visit_table(image, &sections[i], &sections[sections[i].sh_link], module->bias, visit,
                        context);
    sys_call(SYS_munmap, mapped, image.size);
}
