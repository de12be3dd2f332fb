/* The code that an allocator's entries are diverted to, which each CPU has in assembly, and what it
 * calls when a block is to be sampled or may have been. */
#ifndef AGENT_SOURCES_HEAP_HOOK_H
#define AGENT_SOURCES_HEAP_HOOK_H

#include "agent/patch/patch.h"

/* Where a function has its block and its size. It returns the new block, unless said otherwise. */
enum call_form {
    FORM_SIZE,           /* malloc(size) */
    FORM_SECOND_SIZE,    /* memalign(alignment, size) */
    FORM_THIRD_SIZE,     /* posix_memalign(&block, alignment, size), which returns 0 */
    FORM_PRODUCT,        /* calloc(count, size) */
    FORM_RESIZE,         /* realloc(block, size) */
    FORM_RESIZE_PRODUCT, /* reallocarray(block, count, size) */
    FORM_RELEASE,        /* free(block) */
    FORM_LIMIT,
    FORM_NONE = FORM_LIMIT, /* it only calls another, and is left out of stacks */
};

/* A function of an allocator. Its hook's tag is the offset of `hook.next` in heap_entries. */
struct heap_entry {
    struct patch_hook hook;
    enum call_form form;
    _Atomic bool is_watched; /* its allocator's frees are seen, so its blocks may be sampled */

    /* The sender's. */
    const struct module *module; /* NULL while the entry is not in use */
    const char *name;
    size_t size;
    bool is_hooked;
};

enum { MOST_HEAP_ENTRIES = 256, CALL_ARGUMENTS = 3, CALL_REGISTER_COUNT = 16 };

extern struct heap_entry heap_entries[MOST_HEAP_ENTRIES];

struct heap_hook {
    void (*code)(void);      /* NULL on a CPU that has none */
    struct stub_guard guard; /* or zeros */
};

extern const struct heap_hook heap_hooks[FORM_LIMIT];

/* For a FORM_RELEASE whose callers keep nothing in the registers that a call may change. Its value
 * is blocks_filter. */
extern const struct stub_guard heap_short_release_guard;

/* The registers of the first arguments and of the result, by their DWARF numbers. */
extern const uint8_t heap_argument_registers[CALL_ARGUMENTS], heap_result_register;

/* The hook's frame. Its return address lies just above. */
struct heap_call {
    uint64_t registers[CALL_REGISTER_COUNT]; /* by DWARF number */
    bool wants_result;
    uint32_t interval;  /* that it is sampled at, or 0 */
    uint64_t countdown; /* the thread's, as the function began */
    uint64_t size;
    uintptr_t first_argument;
    uint64_t old_block; /* the value that the resized block was listed with, or 0 */
    uintptr_t next;
    int64_t tag;
};

/* Bytes before the thread's next sample. A hook takes each block's size and one more from it. If
 * that is more than is left, the hook leaves it as it was and calls the first of these. */
extern THREAD_LOCAL volatile uint64_t heap_countdown;

/* The first sets `next` and `wants_result`. The second follows the function if that is set. */
void heap_before_call(struct heap_call *call);
void heap_after_call(struct heap_call *call);

#endif
