/* One thread's histograms, by function and labels. Only that thread adds to them, in the hook, and
 * the sender reads them from outside. Zeroed ones are empty. */
#ifndef AGENT_SOURCES_LATENCY_HISTOGRAMS_H
#define AGENT_SOURCES_LATENCY_HISTOGRAMS_H

#include "agent/record/labels.h"
#include "agent/record/open_calls.h"
#include "common/durations.h"
#include "timing_cpu.h"

enum {
    MOST_CELLS = 32767,
    CELL_INDEX_SIZE = 1 << 16,
    MOST_LABEL_SETS_TIMED = 256,
    LABEL_SET_INDEX_SIZE = 2 * MOST_LABEL_SETS_TIMED,
    SHORTCUT_BITS = 9,
    SHORTCUT_BUCKETS = 27 * BUCKETS_PER_DOUBLING, /* those below 2^31 ns */
    SHORTCUTS = (1 << SHORTCUT_BITS) + SHORTCUT_BUCKETS,
    CELL_ROW_BITS = 12,
    CELL_ROWS = 1 << CELL_ROW_BITS,
    LABEL_ARENA_WORDS = 1 << 13,
};

/* The sets below the last of these are not stored. */
enum { LABEL_SET_EMPTY, LABEL_SET_OVERFLOW, FIRST_STORED_LABEL_SET };

/* The calls of one function, with one set of labels, in one bucket. */
struct cell {
    _Atomic uint64_t key; /* 0 until it is filled in */
    _Atomic uint64_t calls;
    _Atomic uint64_t total_ns;
    _Atomic uint64_t longest_ns; /* since the sender last took it */
    uint32_t row;                /* differs, mostly, between functions and between sets of labels */
    uint64_t collected_calls;    /* the sender's, like the next */
    uint64_t collected_ns;
};

struct label_set {
    uint64_t hash;
    uint32_t start; /* in the arena */
    uint32_t words;
};

/* Things are appended, so that only the pages in use become resident. */
struct cell_table {
    _Atomic bool is_retired; /* the sender is to empty it */
    _Atomic uint32_t cell_count;
    uint32_t set_count;
    uint32_t arena_used;
    uint16_t set_index[LABEL_SET_INDEX_SIZE];
    struct label_set sets[MOST_LABEL_SETS_TIMED];
    uint64_t arena[LABEL_ARENA_WORDS];
    _Atomic uint16_t index[CELL_INDEX_SIZE]; /* positions in `cells`, plus one */
    struct cell cells[MOST_CELLS];
};

/* A shortcut takes timing.S from a function, labels and a bucket to their cell in one step. */
struct shortcut_end {
    volatile uint32_t limit_ns; /* a shorter call sets no record */
    volatile uint32_t cell;
};

/* When one table is full the thread turns to the other, so memory never grows past these. Cells are
 * named by their offsets from here. */
struct histograms {
    struct cell nowhere;     /* at offset 0 */
    _Atomic uint64_t cursor; /* the labels' count of changes, a table and a label set */

    /* The latest quick call's nanoseconds above its cell, which the next one adds it to. Many hosts
     * make loads wait for a store whose address is not known, and this one's needs the clock. */
    _Atomic uint64_t pending;

    _Atomic uint64_t round; /* in its upper half; a change ends every shortcut */
    uint32_t settlements;
    volatile bool is_adding_shortcut;
    _Atomic uint64_t shortcut_keys[SHORTCUTS]; /* a round, and a cell's key without its bucket */
    struct shortcut_end shortcut_ends[SHORTCUTS];
    struct cell_table tables[2];
};

/* A cell's key has fields of this width: from the top, a table and a label set, a function, and a
 * bucket plus one. */
enum { FIELD_BITS = 12, FIELD_MASK = (1 << FIELD_BITS) - 1 };

/* Host thread, before its first call and after each change of its labels. */
void histograms_forget_labels(struct histograms *histograms);

/* Hook. `bucket` may be an enum call_loss. NULL if there is no room. */
struct cell *histograms_find(struct histograms *histograms, const struct labels *labels,
                             uint32_t function, unsigned bucket) __attribute__((nonnull));

/* Hook. Lets timing.S count the calls that are no longer than the cell's longest or `*ranked_ns`,
 * until the sender next collects. */
void histograms_add_shortcut(struct histograms *histograms, const struct cell *cell,
                             const _Atomic uint64_t *ranked_ns);

static inline void cell_add(struct cell *cell, uint64_t ns)
{
    for (uint64_t longest = RELAXED_LOAD(&cell->longest_ns);
         ns > longest && !atomic_compare_exchange_weak(&cell->longest_ns, &longest, ns);)
        continue;
    cpu_add(&cell->total_ns, ns);
    cpu_add(&cell->calls, 1);
}

struct collected_cell {
    uint32_t function;
    unsigned row;
    unsigned bucket;
    const uint64_t *labels; /* as from labels_pack_untitled */
    size_t label_words;
    bool lost_labels;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t longest_ns;
};

/* Sender: what has been added since it last collected. With `is_last` the thread is gone, and the
 * histograms are left empty. */
typedef void cell_visitor(void *context, const struct collected_cell *cell);
void histograms_collect(struct histograms *histograms, bool is_last, cell_visitor *visit,
                        void *context);

#endif
