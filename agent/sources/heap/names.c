/* Matches a module's symbols with the names of allocators' functions. Runs in the sender. */
#include "agent/sources/heap/names.h"

#include "agent/base/text.h"

/* jemalloc's, under C and under Rust, tcmalloc's and mimalloc's. */
static const char prefixes[][sizeof "_rjem_"] = {"", "je_", "_rjem_", "tc_", "mi_"};

/* In each list, a module that lacks the first has none that matters. */
static const struct allocator_name c_names[] = {
    {"malloc", FORM_SIZE},
    {"free", FORM_RELEASE},
    {"calloc", FORM_PRODUCT},
    {"realloc", FORM_RESIZE},
    {"reallocf", FORM_NONE},
    {"reallocarray", FORM_RESIZE_PRODUCT},
    {"aligned_alloc", FORM_SECOND_SIZE},
    {"memalign", FORM_SECOND_SIZE},
    {"posix_memalign", FORM_THIRD_SIZE},
    {"valloc", FORM_SIZE},
    {"pvalloc", FORM_SIZE},
    {"cfree", FORM_RELEASE},
    {"free_sized", FORM_RELEASE},
    {"free_aligned_sized", FORM_RELEASE},

    /* jemalloc */
    {"mallocx", FORM_SIZE},
    {"rallocx", FORM_RESIZE},
    {"dallocx", FORM_RELEASE},
    {"sdallocx", FORM_RELEASE},
    {NULL, FORM_NONE},
};

static const struct allocator_name mimalloc_names[] = {
    {"mi_malloc_aligned", FORM_SIZE},
    {"mi_malloc_small", FORM_SIZE},
    {"mi_zalloc", FORM_SIZE},
    {"mi_zalloc_small", FORM_SIZE},
    {"mi_zalloc_aligned", FORM_SIZE},
    {"mi_mallocn", FORM_PRODUCT},
    {"mi_calloc_aligned", FORM_PRODUCT},
    {"mi_realloc_aligned", FORM_RESIZE},
    {"mi_rezalloc", FORM_RESIZE},
    {"mi_reallocn", FORM_RESIZE_PRODUCT},
    {"mi_recalloc", FORM_RESIZE_PRODUCT},
    {"mi_free_size", FORM_RELEASE},
    {"mi_free_aligned", FORM_RELEASE},
    {"mi_free_size_aligned", FORM_RELEASE},
    {NULL, FORM_NONE},
};

/* Each is for one object, and then for an array. */
#define NEW(more)                                                                                  \
    {"_Znwm" more, FORM_SIZE},                                                                     \
    {                                                                                              \
        "_Znam" more, FORM_SIZE                                                                    \
    }
#define DELETE(more)                                                                               \
    {"_ZdlPv" more, FORM_RELEASE},                                                                 \
    {                                                                                              \
        "_ZdaPv" more, FORM_RELEASE                                                                \
    }
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

static const struct allocator_name cpp_names[] = {
    NEW(""),
    NEW(NOTHROW),
    NEW(ALIGNED),
    NEW(ALIGNED NOTHROW),
    DELETE(""),
    DELETE("m"),
    DELETE(NOTHROW),
    DELETE(ALIGNED),
    DELETE("m" ALIGNED),
    DELETE(ALIGNED NOTHROW),
    {NULL, FORM_NONE},
};

#define RUST(prefix)                                                                               \
    {prefix "alloc", FORM_NONE}, {prefix "alloc_zeroed", FORM_NONE},                               \
    {                                                                                              \
        prefix "realloc", FORM_NONE                                                                \
    }

static const struct allocator_name rust_names[] = {
    RUST("__rust_"),
    RUST("__rdl_"),
    RUST("__rg_"),
    {NULL, FORM_NONE},
};

struct search {
    const struct module *module;
    allocator_visitor *visit;
    struct exports exports;
};

static void look_up(const struct search *search, const char *prefix,
                    const struct allocator_name *names)
{
    for (const struct allocator_name *each = names; each->name; each++) {
        char name[SYMBOL_NAME_SIZE];
        struct text text = TEXT_IN(name);
        text_add(&text, prefix);
        text_add(&text, each->name);
        struct symbol symbol;
        if (exports_find(&search->exports, name, &symbol))
            search->visit(search->module, each, &symbol);
        else if (each == names)
            return;
    }
}

static void match(const struct search *search, const char *name, const struct allocator_name *names,
                  const struct symbol *symbol)
{
    for (const struct allocator_name *each = names; name && each->name; each++)
        if (text_equal(name, each->name))
            search->visit(search->module, each, symbol);
}

/* A static function may have any meaning under a plain name. */
static void match_all(void *search, const char *name, const struct symbol *symbol)
{
    for (size_t i = symbol->is_local; i < LENGTH_OF(prefixes); i++)
        match(search, *name == '_' && !i ? NULL : text_after(name, prefixes[i]), c_names, symbol);
    if (text_after(name, "mi_"))
        match(search, name, mimalloc_names, symbol);
    if (text_after(name, "_Zn") || text_after(name, "_Zd"))
        match(search, name, cpp_names, symbol);
    if (text_after(name, "__r"))
        match(search, name, rust_names, symbol);
}

void names_visit(const struct module *module, allocator_visitor *visit)
{
    struct search search = {.module = module, .visit = visit};
    if (exports_open(&search.exports, module)) {
        for (size_t i = 0; i < LENGTH_OF(prefixes); i++)
            look_up(&search, prefixes[i], c_names);
        look_up(&search, "", mimalloc_names);
        look_up(&search, "", cpp_names);
        look_up(&search, "", rust_names);
    }
    symbols_visit_executable(module, match_all, &search);
}
