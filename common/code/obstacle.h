/* Why a function is not patched. The numbers travel and are stored, so new ones go at the end. */
#ifndef COMMON_CODE_OBSTACLE_H
#define COMMON_CODE_OBSTACLE_H

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NOT_A_FUNCTION, /* a .cold part, a PLT, a signal's return, or no known start at all */
    OBSTACLE_UNDECODABLE,
    OBSTACLE_LOOPS_TO_ENTRY,
    OBSTACLE_SEVERAL_ENTRIES,
    OBSTACLE_PASSES_FLAGS,
    OBSTACLE_NO_ROOM,
    OBSTACLE_ONLY_AT_START,
    OBSTACLE_CHANGED,
    OBSTACLE_USED_BY_AGENT,

    /* These hold for a whole module. */
    OBSTACLE_NO_UNWIND_TABLE,
    OBSTACLE_SMALL_STACKS,
    OBSTACLE_READS_OWN_CODE,
    OBSTACLE_RUNTIME,
    OBSTACLE_NO_MEMORY,
    OBSTACLE_LOADING,
    OBSTACLE_OTHER_CPU,

    /* These keep a function from being timed. */
    OBSTACLE_SHADOW_STACK,
    OBSTACLE_TOO_MANY_TIMED,
    OBSTACLE_COUNT
};

/* Completes "It is not patched, since ...". Any number may be given. */
const char *obstacle_text(unsigned obstacle);

/* The same for a commit that fails with EACCES or EPERM. */
#define WRITING_FORBIDDEN_TEXT                                                                     \
    "the system forbids writing to code (as with MemoryDenyWriteExecute, SELinux or a seccomp "    \
    "filter)"

#endif
