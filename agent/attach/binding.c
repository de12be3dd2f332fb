/* Rewrites the loaded modules' pointers to libc, and libc's symbols. Host thread or sender. */
#include "agent/attach/binding.h"

#include <sys/mman.h>

#include "agent/base/sys.h"
#include "agent/base/text.h"
#include "agent/unwind/memory.h"
#include "common/dynamic.h"

enum { MOST_BINDINGS = 128, MOST_MODULES = 1 << 16, NAME_SIZE = 32, MODULES_PER_PART = 8 };

/* These count a call, and go on to the function that the pointer has. */
void chained_mcount(void);
void chained_fentry(void);
uintptr_t chain_next_mcount, chain_next_fentry;

struct binding {
    char name[NAME_SIZE];
    uintptr_t original;
    uintptr_t wrapper;
};

static struct {
    const struct link_map *own;
    size_t count;
    struct binding list[MOST_BINDINGS];
    _Atomic bool is_made; /* in part, at least */
    size_t modules_left;  /* the oldest so many are still to be bound */
    bool has_failed;
} bindings;

/* One walk over the modules. It is too large for a small thread's stack. */
static struct {
    bool undoes;
    struct memory tables;
    struct memory slots;
    uintptr_t page; /* the latest that was written, or 0 */
    int protection; /* to give back to it, or 0 */
} walk;

/* Without the loader's lock, a dlopen that fails may unmap a module under us. */
static void begin_walk(bool undoes)
{
    static uint8_t blocks[2][MEMORY_BLOCK];
    bytes_zero(&walk, sizeof walk);
    walk.undoes = undoes;
    walk.tables.source = walk.slots.source = MEMORY_KNOWN_MAPPED;
    walk.tables.copy = undoes ? blocks[0] : NULL;
    walk.slots.copy = undoes ? blocks[1] : NULL;
}

static void close_page(void)
{
    if (walk.protection)
        sys_call(SYS_mprotect, walk.page, sys_page_size(), walk.protection);
    walk.page = walk.protection = 0;
}

/* `protection` is the page's, if it turns out not to be writable. */
static void write_word(uintptr_t address, uintptr_t value, int protection)
{
    uintptr_t page = address & -sys_page_size();
    if (page != walk.page) {
        close_page();
        bool is_open = sys_is_writable(address);
        if (!is_open && sys_call(SYS_mprotect, page, sys_page_size(), protection | PROT_WRITE)) {
            bindings.has_failed = true;
            return;
        }
        walk.page = page;
        walk.protection = is_open ? 0 : protection;
    }
    *(_Atomic uintptr_t *)address = value;
}

/* What an address becomes in this walk, or 0 if it is to stay. */
static uintptr_t replacement_for(const struct binding *binding, uintptr_t address)
{
    if (walk.undoes)
        return address == binding->wrapper ? binding->original : 0;
    return address == binding->original ? binding->wrapper : 0;
}

static bool is_named(const struct dynamic *module, uint32_t index, const char *name)
{
    Elf64_Sym symbol;
    dynamic_symbol(module, index, &symbol);
    return dynamic_text_is(module, symbol.st_name, name);
}

/* The name must match too, as for preloading. An old libpthread's `system` goes on to libc's by
 * another name, and would come back to the wrapper that called it. */
static void rebind_slot(const struct dynamic *module, uintptr_t slot, uint32_t symbol)
{
    uintptr_t address = memory_peek(&walk.slots, slot, sizeof address);
    for (size_t i = 0; i < bindings.count && slot % sizeof slot == 0; i++) {
        uintptr_t replacement = replacement_for(&bindings.list[i], address);
        if (replacement && is_named(module, symbol, bindings.list[i].name)) {
            write_word(slot, replacement, PROT_READ);
            return;
        }
    }
}

/* A pointer in data is the host's to compare and to change, and is left alone. */
static bool is_pointer_to_function(uint64_t relocation)
{
    return relocation == R_X86_64_JUMP_SLOT || relocation == R_X86_64_GLOB_DAT ||
           relocation == R_AARCH64_JUMP_SLOT || relocation == R_AARCH64_GLOB_DAT;
}

static void rebind_slots(const struct dynamic *module, struct relocations relocations)
{
    for (uint64_t i = 0; relocations.start && i < relocations.count; i++) {
        uintptr_t entry = relocations.start + i * sizeof(Elf64_Rela);
        uint64_t info =
            memory_peek(module->memory, entry + offsetof(Elf64_Rela, r_info), sizeof info);
        if (is_pointer_to_function(ELF64_R_TYPE(info)))
            rebind_slot(module,
                        module->bias + memory_peek(module->memory, entry, sizeof(Elf64_Addr)),
                        ELF64_R_SYM(info));
    }
}

/* Some linkers put the symbols in one segment with the code. Its header is at the bias. */
static int protection_of_symbols(const struct dynamic *library)
{
    const Elf64_Ehdr *file = (const void *)library->bias;
    const Elf64_Phdr *segments = (const void *)(library->bias + file->e_phoff);
    for (size_t i = 0; i < file->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_X &&
            library->symbols - library->bias - segments[i].p_vaddr < segments[i].p_memsz)
            return PROT_READ | PROT_EXEC;
    return PROT_READ;
}

/* They are scattered over a few pages, which are opened together to save system calls. */
static void rebind_symbols(const struct dynamic *library)
{
    int protection = protection_of_symbols(library);
    uintptr_t start = library->symbols & -sys_page_size();
    size_t size = library->symbols + dynamic_symbol_count(library) * sizeof(Elf64_Sym) - start;
    if (sys_call(SYS_mprotect, start, size, protection | PROT_WRITE) < 0) {
        bindings.has_failed = true;
        return;
    }
    for (const struct binding *binding = bindings.list; binding < bindings.list + bindings.count;
         binding++) {
        for (uint32_t index = 0; (index = dynamic_find_next(library, binding->name, index));) {
            _Atomic uint64_t *value = (void *)&((Elf64_Sym *)library->symbols)[index].st_value;
            uintptr_t replacement = replacement_for(binding, library->bias + *value);
            if (replacement)
                *value = replacement - library->bias;
        }
    }
    sys_call(SYS_mprotect, start, size, protection);
}

static uintptr_t link_field(uintptr_t link, size_t offset)
{
    return memory_peek(&walk.tables, link + offset, sizeof(uintptr_t));
}

static uintptr_t newest_module(void)
{
    uintptr_t link = (uintptr_t)bindings.own, next;
    for (int i = 0;
         i < MOST_MODULES && (next = link_field(link, offsetof(struct link_map, l_next))); i++)
        link = next;
    return link;
}

static uintptr_t older_module(uintptr_t link)
{
    return link_field(link, offsetof(struct link_map, l_prev));
}

static size_t count_modules(void)
{
    size_t count = 0;
    for (uintptr_t link = newest_module(); link && count < MOST_MODULES; link = older_module(link))
        count++;
    return count;
}

/* Visits the modules from `first` until before `end`, where the oldest is 0, and newest first. A
 * module is mostly unloaded by an older one, whose dlclose must be the last to bypass us. */
static void visit_some(void (*visit)(const struct dynamic *module), size_t first, size_t end)
{
    size_t position = count_modules();
    for (uintptr_t link = newest_module(), older; link && position-- > first; link = older) {
        struct dynamic module;
        older = older_module(link);
        if (position < end && link != (uintptr_t)bindings.own &&
            dynamic_read(&module, &walk.tables, link_field(link, offsetof(struct link_map, l_addr)),
                         link_field(link, offsetof(struct link_map, l_ld))))
            visit(&module);
    }
}

static void visit_all(void (*visit)(const struct dynamic *module))
{
    visit_some(visit, 0, MOST_MODULES);
}

static void visit_symbols(const struct dynamic *module)
{
    if (dynamic_is_glibc(module))
        rebind_symbols(module);
}

static void visit_slots(const struct dynamic *module)
{
    for (size_t i = 0; i < LENGTH_OF(module->relocations); i++)
        rebind_slots(module, module->relocations[i]);
    close_page();
}

/* libpthread comes before libc, and so is visited after it. */
static void visit_originals(const struct dynamic *module)
{
    Elf64_Sym symbol;
    for (size_t i = 0, count = dynamic_is_glibc(module) ? bindings.count : 0; i < count; i++)
        if (dynamic_find(module, bindings.list[i].name, &symbol) &&
            ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
            bindings.list[i].original = module->bias + symbol.st_value;
}

/* A -pg program has begun its own gmon.out, so glibc's runtime stays, and still sees each call. */
static uintptr_t choose_wrapper(const struct binding *binding)
{
    const char *name = binding->name + (binding->name[0] == '_');
    if (text_equal(name, "mcount")) {
        chain_next_mcount = binding->original;
        return (uintptr_t)chained_mcount;
    }
    if (text_equal(name, "_fentry__")) {
        chain_next_fentry = binding->original;
        return (uintptr_t)chained_fentry;
    }
    bool is_runtime =
        text_after(name, "mon") || text_after(name, "_mon") || text_equal(name, "mcleanup");
    return is_runtime ? 0 : binding->wrapper;
}

/* Whatever we export and glibc does too. */
static void list_bindings(void)
{
    struct dynamic own;
    dynamic_read(&own, &walk.tables, bindings.own->l_addr, (uintptr_t)bindings.own->l_ld);
    for (uint32_t index = 1, count = dynamic_symbol_count(&own); index < count; index++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)own.symbols + index;
        if (symbol->st_shndx == SHN_UNDEF || bindings.count == MOST_BINDINGS)
            continue;
        struct binding *binding = &bindings.list[bindings.count++];
        dynamic_text(&own, symbol->st_name, binding->name, sizeof binding->name);
        binding->wrapper = own.bias + symbol->st_value;
    }
    visit_all(visit_originals);

    size_t kept = 0;
    for (struct binding *binding = bindings.list; binding < bindings.list + bindings.count;
         binding++)
        if (binding->original && (binding->wrapper = choose_wrapper(binding)))
            bytes_copy(&bindings.list[kept++], binding, sizeof *binding);
    bindings.count = kept;
}

/* Libraries that are loaded between two parts find the wrappers by libc's symbols. One that is
 * unloaded only causes another to be visited twice. */
enum binding_progress binding_continue(const struct link_map *own)
{
    if (bindings.is_made && !bindings.modules_left)
        return bindings.has_failed ? BINDING_FORBIDDEN : BINDING_DONE;
    begin_walk(false);
    if (!bindings.own) {
        bindings.own = own;
        list_bindings();
    }
    if (!bindings.is_made) {
        bindings.is_made = true;
        bindings.has_failed = false;
        bindings.modules_left = count_modules();
        visit_all(visit_symbols);
    }
    size_t end = bindings.modules_left;
    bindings.modules_left -= LESSER(end, MODULES_PER_PART);
    visit_some(visit_slots, bindings.modules_left, end);
    return BINDING_UNFINISHED;
}

void binding_undo(void)
{
    if (!bindings.is_made)
        return;
    begin_walk(true);
    visit_all(visit_symbols);
    visit_all(visit_slots);
    bindings.is_made = false;
}
