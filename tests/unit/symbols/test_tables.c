/* Symbol tables and line tables, read from this program and from libc. */
#include "tests/unit/symbols/self.h"

#include <stdio.h>

#include "lib/symbols/elf/hooks.h"
#include "lib/symbols/elf/read_symbols.h"
#include "lib/symbols/read_lines.h"
#include "lib/symbols/symbolize.h"
#include "lib/symbols/tables/line_table.h"
#include "lib/symbols/tables/symbol_table.h"

/* Code that is never run, with a layout that a compiler would not promise. */
#define FUNCTION(name) ".type " name ", %function\n" name ":\n"
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl __worse, outer, sizeless, after\n"
        FUNCTION("__worse") FUNCTION("outer") ".space 16\n"
        FUNCTION("inner") ".space 8\n .size inner, 8\n"
        "label: .space 8\n .size outer, 32\n .size __worse, 32\n"
        ".space 16\n"
        ".cfi_startproc\n .space 16\n .cfi_endproc\n"
        FUNCTION("sizeless") ".space 16\n"
        FUNCTION("after") ".space 16\n .size after, 16\n"
        FUNCTION("after.part.0") ".space 16\n .size after.part.0, 16\n"
        FUNCTION("__worse.cold") ".space 16\n .size __worse.cold, 16\n"
        ".popsection\n");
/* clang-format on */
void outer(void);

enum offset {
    INNER = 16,
    LABEL = 24,
    GAP = 32,
    NAMELESS = 48,
    SIZELESS = 64,
    AFTER = 80,
    PART = 96,
    COLD = 112
};

static void read_table(struct symbol_table *table, const char *path)
{
    struct error error;
    AUTO_MODULE_FILES struct module_files files = MODULE_FILES_NONE;
    assert_true(module_files_open(&files, path, &error));
    assert_true(symbol_table_read(table, &files, &error));
}

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(table, address);
    return symbol ? symbol_text(table, symbol->name) : "(none)";
}

TEST(every_byte_goes_to_the_right_function)
{
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    read_table(&table, SELF);
    uint64_t base = FILE_ADDRESS(outer);
    assert_string_equal(name_at(&table, base + INNER - 1), "outer");
    assert_string_equal(name_at(&table, base + INNER), "inner");
    assert_string_equal(name_at(&table, base + LABEL), "outer");
    assert_string_equal(name_at(&table, base + GAP), "(none)");
    assert_true(symbol_table_find(&table, base + NAMELESS)->flags & SYMBOL_UNNAMED);
    assert_string_equal(name_at(&table, base + AFTER - 1), "sizeless");
    assert_string_equal(name_at(&table, base + PART), "after");
    assert_string_equal(name_at(&table, base + COLD), "outer");
}

static const char *libc_path(void)
{
    return object_at((uintptr_t)dlsym(RTLD_DEFAULT, "gnu_get_libc_version"))->l_name;
}

TEST(libc_has_the_names_that_people_call)
{
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    read_table(&table, libc_path());
    assert_true(table.facts.flags & MODULE_USES_DEBUG_FILE); /* install libc6-dbg */
    void *libc = dlopen(libc_path(), RTLD_LAZY | RTLD_NOLOAD);
    static const char *const names[] = {
        "malloc", "free",  "read",      "open",  "printf",
        "fwrite", "raise", "nanosleep", "lseek", "pthread_cond_wait"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        assert_string_equal(name_at(&table, FILE_ADDRESS(dlsym(libc, names[i]))), names[i]);
    dlclose(libc);
}

/* A wrong length would put the decoder out of step with the targets of jumps, or with the end. */
TEST(all_of_libc_decodes)
{
    struct error error;
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    AUTO_MODULE_FILES struct module_files files = MODULE_FILES_NONE;
    assert_true(module_files_open(&files, libc_path(), &error));
    assert_true(symbol_table_read(&table, &files, &error));
    AUTO_ELF Elf *elf = elf_file_open(files.fds[MODULE_CODE]);
    size_t calls = 0;
    ARRAY_EACH (symbol, &table.symbols) {
        struct code code = symbol_code(elf, symbol);
        struct instruction instruction;
        for (size_t offset = 0; offset < code.size; offset += instruction.size) {
            assert_true(instruction_decode(&instruction, &code, offset));
            if (instruction.flow == FLOW_CALL && instruction.target) {
                assert_non_null(symbol_table_find(&table, instruction.target));
                calls++;
            }
        }
    }
    assert_true(calls > 5000);
}

static void damage(struct buffer *copy, const struct buffer *bytes, unsigned *seed)
{
    buffer_append(copy, bytes->data, bytes->size);
    for (int i = 0; i < 3; i++)
        copy->data[(size_t)rand_r(seed) % copy->size] = (char)rand_r(seed);
    if (rand_r(seed) % 8 == 0)
        buffer_truncate(copy, (size_t)rand_r(seed) % copy->size);
}

struct damaged_source {
    unsigned seed;
    int refused;
    struct module_files files;
    struct buffer symbols;
    struct symbol_table table;
};

static const struct symbol_table *open_damaged(void *context, const struct profile *profile,
                                               const struct profile_module *module,
                                               struct error *error)
{
    (void)profile, (void)module;
    struct damaged_source *source = context;
    AUTO_BUFFER struct buffer bytes = {0};
    damage(&bytes, &source->symbols, &source->seed);
    bool decoded = symbol_table_decode(&source->table, &bytes, error);
    source->refused += !decoded;
    return decoded ? &source->table : NULL;
}

static bool read_damaged_lines(void *context, const struct line_request *request,
                               struct line_table *lines, struct error *error)
{
    struct damaged_source *source = context;
    AUTO_LINE_TABLE struct line_table whole = {0};
    AUTO_BUFFER struct buffer encoded = {0}, bytes = {0};
    assert_true(line_table_read(&whole, &source->files, request, error));
    line_table_encode(&whole, &encoded);
    damage(&bytes, &encoded, &source->seed);
    return line_table_decode(lines, &bytes, request, error);
}

static void close_damaged(void *context)
{
    symbol_table_free(&((struct damaged_source *)context)->table);
}

static struct profile *profile_of_self(void)
{
    struct profile *profile = profile_new();
    profile_module(profile, &(struct module_key){{1}}, SELF);
    return profile;
}

TEST(a_damaged_table_is_refused_or_harmless)
{
    struct error error;
    struct damaged_source source = {.seed = 7};
    assert_true(module_files_open(&source.files, SELF, &error));
    assert_true(symbol_table_read(&source.table, &source.files, &error));
    symbol_table_encode(&source.table, &source.symbols);
    symbol_table_free(&source.table);
    for (int round = 0; round < 400; round++) {
        AUTO_PROFILE struct profile *profile = profile_of_self();
        profile->modules.items[0].executable = true;
        uint32_t location = profile_location(profile, 0, FILE_ADDRESS(damage) + 20);
        assert_true(profile_symbolize(
            profile, round % 2 ? SYMBOLIZE_LINES : SYMBOLIZE_UNUSED,
            &(struct symbol_source){&source, open_damaged, read_damaged_lines, close_damaged},
            &error));
        assert_true(profile_outer_frame(profile, location)->function < profile->functions.count);
    }
    assert_in_range(source.refused, 40, 390);
    buffer_free(&source.symbols);
    module_files_close(&source.files);
}

static const struct symbol_table *open_by_path(void *table, const struct profile *profile,
                                               const struct profile_module *module,
                                               struct error *error)
{
    AUTO_MODULE_FILES struct module_files files = MODULE_FILES_NONE;
    bool opened = module_files_open(&files, profile_text(profile, module->path), error);
    return opened && symbol_table_read(table, &files, error) ? table : NULL;
}

static void close_table(void *table)
{
    symbol_table_free(table);
}

static const char *function_at(const struct profile *profile, uint32_t location)
{
    return profile_function_name(profile, profile_outer_frame(profile, location)->function);
}

TEST(what_is_not_a_function_is_in_brackets)
{
    AUTO_PROFILE struct profile *profile = profile_of_self();
    uint32_t gone = profile_module(profile, &(struct module_key){{2}}, "/no/such/libgone.so");
    uint64_t base = FILE_ADDRESS(outer);
    uint32_t marker = profile_location(profile, NO_ID, WIRE_MARKER_UNSAMPLED);
    uint32_t future = profile_location(profile, NO_ID, 999);
    uint32_t nameless = profile_location(profile, 0, base + NAMELESS + 9);
    uint32_t gap = profile_location(profile, 0, base + GAP + 9);
    uint32_t lost = profile_location(profile, gone, 0x1000);
    struct error error;
    struct symbol_table table = {0};
    struct symbol_source source = {&table, open_by_path, NULL, close_table};
    assert_true(profile_symbolize(profile, SYMBOLIZE_NAMES, &source, &error));

    char expected[64];
    assert_string_equal(function_at(profile, marker), "[unsampled]");
    assert_string_equal(function_at(profile, future), "[unknown]");
    snprintf(expected, sizeof expected, "[exe+0x%lx]", base + NAMELESS);
    assert_string_equal(function_at(profile, nameless), expected);
    snprintf(expected, sizeof expected, "[exe+0x%lx]", base + GAP);
    assert_string_equal(function_at(profile, gap), expected);
    assert_string_equal(function_at(profile, lost), "[libgone.so]");
    assert_int_equal(profile->notes.count, 1);
    assert_true(profile->modules.items[0].lacks_names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_goes_to_the_right_function),
        cmocka_unit_test(libc_has_the_names_that_people_call),
        cmocka_unit_test(all_of_libc_decodes),
        cmocka_unit_test(a_damaged_table_is_refused_or_harmless),
        cmocka_unit_test(what_is_not_a_function_is_in_brackets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
