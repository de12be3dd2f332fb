/* The marks that runtimes leave in their files. Safe everywhere. */
#include "common/code/runtime_signs.h"

#include <stdbool.h>

struct sign {
    const char *prefix;
    enum obstacle obstacle;
};

/* These give a thread only the stack that its own compiler has asked for, or read their code as
 * data. */
static const struct sign symbols[] = {
    {"_cgo_topofstack", OBSTACLE_SMALL_STACKS},
    {"__go_go", OBSTACLE_SMALL_STACKS},
    {"caml_program", OBSTACLE_SMALL_STACKS},
    {"v8dbg_", OBSTACLE_READS_OWN_CODE},
    {"_ZN2v88internal8Builtins", OBSTACLE_READS_OWN_CODE},
    {"BORINGSSL_integrity_test", OBSTACLE_READS_OWN_CODE},
    {0},
};

/* The loader runs before a thread has its storage. */
static const struct sign libraries[] = {
    {"ld-linux", OBSTACLE_RUNTIME},
    {"libgprof-agent.", OBSTACLE_RUNTIME},
    {0},
};

static bool has_at(const char *bytes, size_t size, size_t at, const char *wanted, size_t length)
{
    size_t same = 0;
    while (same < length && at + same < size && bytes[at + same] == wanted[same])
        same++;
    return same == length;
}

static enum obstacle look_up(const struct sign *signs, const char *names, size_t size, size_t at)
{
    for (; signs->prefix && at < size; signs++) {
        size_t length = 1;
        while (names[at] == signs->prefix[0] && signs->prefix[length])
            length++;
        if (has_at(names, size, at, signs->prefix, length))
            return signs->obstacle;
    }
    return OBSTACLE_NONE;
}

enum obstacle signs_in_notes(const char *notes, size_t size)
{
    static const char go_build_id[] = {4, 0, 0, 0, 'G', 'o', 0, 0}; /* its type and name */
    for (size_t at = 0; at < size; at += 4)
        if (has_at(notes, size, at, go_build_id, sizeof go_build_id))
            return OBSTACLE_SMALL_STACKS;
    return OBSTACLE_NONE;
}

enum obstacle signs_in_names(const char *names, size_t size, size_t own_name)
{
    enum obstacle obstacle = look_up(libraries, names, size, own_name);
    for (size_t at = 1; at < size && !obstacle; at++)
        if (!names[at - 1])
            obstacle = look_up(symbols, names, size, at);
    return obstacle;
}

static bool has_name(const char *names, size_t size, const char *name, size_t name_size)
{
    for (size_t at = 1; at < size; at++)
        if (names[at] == name[0] && !names[at - 1] && has_at(names, size, at, name, name_size))
            return true;
    return false;
}

#define HAS_NAME(name) has_name(names, size, name, sizeof(name))

/* The C library has these names because it defines them. */
bool signs_of_pg(const char *names, size_t size)
{
    return (HAS_NAME("mcount") || HAS_NAME("_mcount") || HAS_NAME("__fentry__")) &&
           !HAS_NAME("__profile_frequency");
}
