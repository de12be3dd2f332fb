/* Demangles names, and recognizes the names of clones. */
#include "lib/symbols/names/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares another */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "lib/base/array.h"

struct demangling {
    struct buffer *out;
    size_t limit;
    jmp_buf too_long;
};

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

/* Rust's older names are also valid C++ ones, so Rust goes first. */
static demangler *const demanglers[] = {
#ifdef HAVE_RUST_DEMANGLE_CALLBACK
    rust_demangle_callback,
#endif
    cplus_demangle_v3_callback,
};

/* A short name can expand exponentially. These demanglers hold no heap memory while they print, so
 * it is safe to jump out of them. */
static void emit(const char *text, size_t size, void *context)
{
    struct demangling *demangling = context;
    if (demangling->out->failed || demangling->out->size + size > demangling->limit)
        longjmp(demangling->too_long, 1);
    buffer_append(demangling->out, text, size);
}

static bool try_demangler(demangler *demangle, struct buffer *out, const char *name)
{
    struct demangling demangling = {.out = out, .limit = out->size + NAME_MAX_SIZE};
    if (setjmp(demangling.too_long) == 0) {
        if (demangle(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, emit, &demangling))
            return true;
    }
    buffer_truncate(out, demangling.limit - NAME_MAX_SIZE);
    return false;
}

void name_demangle(struct buffer *out, const char *linker_name)
{
    /* The demangler's own limit refuses real names past 1,024 bytes. It needs under 100 bytes of
     * stack for each byte of a name, and more only for nesting, which the length also bounds. */
    enum { MAX_MANGLED_SIZE = 4096 };
    size_t length = strnlen(linker_name, NAME_MAX_SIZE);
    bool mangled = linker_name[0] == '_' && (linker_name[1] == 'Z' || linker_name[1] == 'R');

    for (size_t i = 0; mangled && length <= MAX_MANGLED_SIZE && i < LENGTH_OF(demanglers); i++)
        if (try_demangler(demanglers[i], out, linker_name))
            return;
    buffer_append(out, linker_name, length);
}

static size_t without_number(const char *name, size_t length)
{
    size_t end = length;
    while (end && isdigit((unsigned char)name[end - 1]))
        end--;
    return end > 1 && end < length && name[end - 1] == '.' ? end - 1 : length;
}

static size_t without_one_suffix(const char *name, size_t length)
{
    static const struct {
        const char *text;
        bool needs_number; /* Go has dots in its names, so main.part is a function */
    } suffixes[] = {
        {".isra", true},   {".part", true},  {".constprop", true},   {".lto_priv", true},
        {".llvm", true},   {".clone", true}, {".specialized", true}, {".__uniq", true},
        {".__part", true}, {".cold", false}, {".localalias", false},
    };
    size_t end = without_number(name, length);
    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        size_t size = strlen(suffixes[i].text);
        if (end > size && !memcmp(name + end - size, suffixes[i].text, size) &&
            (end < length || !suffixes[i].needs_number))
            return end - size;
    }
    return strncmp(name, "_Z", 2) == 0 ? end : length;
}

size_t name_length_without_clone(const char *linker_name)
{
    size_t length = strlen(linker_name);
    if (!strchr(linker_name, '.'))
        return length;
    for (size_t shorter; (shorter = without_one_suffix(linker_name, length)) < length;)
        length = shorter;
    return length;
}

bool name_next_alternative(const char **rest, struct buffer *out)
{
    if (!*rest)
        return false;
    const char *end = strstr(*rest, NAME_ALTERNATIVE);
    buffer_truncate(out, 0);
    buffer_append(out, *rest, end ? (size_t)(end - *rest) : strlen(*rest));
    *rest = end ? end + strlen(NAME_ALTERNATIVE) : NULL;
    return true;
}

static bool matches_whole(const char *pattern, const char *name)
{
    if (!strcmp(pattern, name) || fnmatch(pattern, name, 0) == 0)
        return true;
    if (!strpbrk(name, "(<"))
        return false;
    AUTO_BUFFER struct buffer brief = {0};
    name_shorten(&brief, name);
    return !strcmp(pattern, buffer_text(&brief)) || fnmatch(pattern, buffer_text(&brief), 0) == 0;
}

bool name_matches(const char *pattern, const char *name)
{
    if (matches_whole(pattern, name))
        return true;
    AUTO_BUFFER struct buffer one = {0};
    for (const char *rest = strstr(name, NAME_ALTERNATIVE) ? name : NULL;
         name_next_alternative(&rest, &one);)
        if (matches_whole(pattern, buffer_text(&one)))
            return true;
    return false;
}
