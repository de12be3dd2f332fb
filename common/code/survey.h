/* Works out where a module's x86-64 code can take a jump at each function's entry, and where its
 * direct calls are. It changes nothing, and trusts none of the bytes. Needs no libc.
 *
 * A jump replaces one whole instruction, with one store inside one cache line. A thread is then
 * either before it or after it, whenever it was stopped. An instruction of two to four bytes takes
 * a short jump to a relay: five bytes nearby that hold the long one. They are padding, or else lie
 * in a donor: a long instruction that moves to a stub, and leaves a jump that overlaps the relay.
 *
 * Where there is no such room, calls can still be counted at taps: longer instructions a little
 * further in, of which each call runs exactly one. */
#ifndef COMMON_CODE_SURVEY_H
#define COMMON_CODE_SURVEY_H

#include "common/code/obstacle.h"
#include "common/code/x86_64.h"

enum { SHORT_JUMP_SIZE = 2, LONG_JUMP_SIZE = 5, MOST_MOVED_BYTES = 28, CACHE_LINE_SIZE = 64 };

/* A donor's first bytes hold its own jump, and from RELAY_IN_DONOR on the relay. */
enum { RELAY_IN_DONOR = 2, DONATED_SIZE = RELAY_IN_DONOR + LONG_JUMP_SIZE, LONGEST_DONOR = 11 };

/* Where a jump's low byte is fixed, the place that it leads to must lie early in a stub. */
enum { LANDING_PERIOD = 64, LAST_LANDING_OFFSET = 51, LONGEST_JUMP = 8 };

/* Offsets are from the start of the code. */
struct relay {
    uint32_t offset;                 /* 0 for none */
    uint8_t donor_size;              /* 0 in padding */
    uint8_t original[LONGEST_DONOR]; /* of the padding, or of the whole donor */
};

enum function_fact {
    /* Given. */
    FUNCTION_STARTS_AS_CALLED = 1 << 0, /* its unwind rule has just a return address on the stack */
    FUNCTION_HAS_NOPS = 1 << 1,         /* it is listed in __patchable_function_entries */

    /* Found. */
    FUNCTION_IS_CALLED = 1 << 2,
    FUNCTION_LOOKS_LIKE_PART = 1 << 3,
    FUNCTION_MAKES_SYSTEM_CALL = 1 << 4,
    FUNCTION_NEEDS_NO_THREADS = 1 << 5, /* its jump replaces several instructions */
    FUNCTION_LOOPS_TO_ENTRY = 1 << 6,
    FUNCTION_MOVES_A_SITE = 1 << 7,
    FUNCTION_FOLLOWS_PADDING = 1 << 8, /* or follows the function before with no gap */
};

struct surveyed_function {
    /* Given. */
    uint32_t start;
    uint32_t size;
    uint32_t unwind_start; /* where its entry lies in .eh_frame, from any origin */
    uint32_t unwind_end;
    uint16_t facts;
    uint8_t obstacle; /* to any patch; the survey adds its own */

    uint8_t jump_at;    /* from `start` */
    uint8_t jump_size;  /* 0 if its entry can take none */
    uint8_t moved_size; /* whole instructions from `start`, which a stub runs in their place */
    uint8_t breakable;  /* a bit for each byte of the displacement at which an instruction began */
    uint8_t original[MOST_MOVED_BYTES + LONGEST_JUMP];
    struct relay relay;

    uint8_t tap_count;
    uint32_t first_tap;
};

enum { MOST_TAPS = 4 };

struct tap {
    uint32_t offset;
    uint32_t depth; /* of the stack pointer there, below the return address */
    uint8_t size;
    bool is_call; /* it stays a call, and so keeps its own return address */
    uint8_t original[X86_LONGEST_INSTRUCTION];
};

/* A direct call or tail jump to the entry of a function whose entry can take a jump. */
struct call_site {
    uint32_t end;              /* of the instruction, whose last bytes are its displacement */
    uint32_t callee;           /* an index */
    uint8_t displacement_size; /* 4, or 1 with a relay */
    bool is_jump;
    bool is_moved; /* among the first instructions of a function, so it runs in a stub */
    uint8_t relay_original[LONG_JUMP_SIZE];
    uint32_t relay;
};

struct survey {
    /* Given. */
    uint64_t address; /* of the code */
    const uint8_t *code;
    uint32_t code_size;
    bool may_hold_breakpoints;           /* the code was read from memory */
    struct surveyed_function *functions; /* sorted, inside the code, and not overlapping */
    uint32_t function_count;

    /* An unsigned number of 4 or 8 bytes from elsewhere in the module, or 0. */
    uint64_t (*read)(void *context, uint64_t address, size_t size);
    void *context;
    void *(*allocate)(size_t size); /* zeroed */
    void (*release)(void *memory, size_t size);

    /* Found. Sites are in order of address. */
    struct call_site *sites;
    uint32_t site_count;
    uint32_t site_capacity;
    struct tap *taps;
    uint32_t tap_count;
    uint32_t tap_capacity;
    uint32_t overlay_count; /* donors, and jumps over several instructions */
};

static inline bool is_in_one_line(const struct survey *survey, uint32_t offset, uint32_t size)
{
    return (survey->address + offset) % CACHE_LINE_SIZE + size <= CACHE_LINE_SIZE;
}

/* Such a site cannot be changed in one store. It is listed only if it is a call. */
static inline bool site_is_split(const struct survey *survey, const struct call_site *site)
{
    uint32_t size = site->displacement_size;
    return !site->is_moved && !is_in_one_line(survey, site->end - size, size);
}

/* False when out of memory. */
bool survey_code(struct survey *survey);

/* Releases what it found, even after a failure. */
void survey_release(struct survey *survey);

/* What keeps a function from being counted even from the start of the program. */
enum obstacle survey_counting_obstacle(const struct surveyed_function *function);

/* The function that holds an offset, or NULL. */
struct surveyed_function *survey_find(const struct survey *survey, uint64_t offset);

#endif
