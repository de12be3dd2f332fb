/* Adds calls to a thread's histograms in the hook, which a signal handler may re-enter, and
 * collects them in the sender. */
#include "agent/sources/latency/histograms.h"

enum { SET_BITS = 9, CHANGES_SHIFT = 32, PENDING_NS_SHIFT = 32, ROUND_SHIFT = 32 };

/* In a cursor: its set may not be the thread's. No cell's key has it. */
enum { CURSOR_IS_STALE = 2 << (FIELD_BITS + SET_BITS) };

_Static_assert(FIRST_STORED_LABEL_SET + MOST_LABEL_SETS_TIMED <= 1 << SET_BITS, "a set fits");

static uint64_t cursor_of(uint64_t old, unsigned table, unsigned set)
{
    return old >> CHANGES_SHIFT << CHANGES_SHIFT | (table << SET_BITS | set) << FIELD_BITS;
}

static unsigned table_in(uint64_t cursor)
{
    return cursor >> (FIELD_BITS + SET_BITS) & 1;
}

static uint64_t cell_key(uint64_t cursor, uint32_t function, unsigned bucket)
{
    return (uint64_t)((uint32_t)cursor | function) << FIELD_BITS | (bucket + 1);
}

static uint32_t function_in(uint64_t key)
{
    return key >> FIELD_BITS & FIELD_MASK;
}

static unsigned set_in(uint64_t key)
{
    return (key >> 2 * FIELD_BITS) % (1 << SET_BITS);
}

static uint32_t offset_of(const struct histograms *histograms, const struct cell *cell)
{
    return (uint32_t)((const char *)cell - (const char *)histograms);
}

static uint32_t row_of(uint64_t key)
{
    return (function_in(key) * 61 + set_in(key) * 683) % CELL_ROWS;
}

static unsigned bucket_in(uint64_t key)
{
    return (key & FIELD_MASK) - 1;
}

/* A function's buckets are neighbours in the index. */
static uint16_t first_probe(uint64_t key)
{
    return (uint16_t)(((key >> FIELD_BITS) * UINT64_C(0x9e3779b97f4a7c15) >> 48) + key);
}

/* Runs of neighbours would make single steps slow. */
static uint16_t next_probe(uint16_t probe)
{
    return (uint16_t)(probe + 2053);
}

/* If a signal handler takes the same entry of the index, this cell still counts, but only once. */
__attribute__((noinline)) static struct cell *add_cell(struct cell_table *table, uint64_t key,
                                                       uint16_t probe)
{
    uint32_t position = table->cell_count;
    do {
        if (position >= MOST_CELLS)
            return NULL;
    } while (!atomic_compare_exchange_weak(&table->cell_count, &position, position + 1));
    table->cells[position].row = row_of(key);
    table->cells[position].key = key;
    atomic_compare_exchange_strong(&table->index[probe], &(uint16_t){0}, (uint16_t)(position + 1));
    return &table->cells[position];
}

static inline struct cell *find_cell(struct cell_table *table, uint64_t key)
{
    for (uint16_t probe = first_probe(key);; probe = next_probe(probe)) {
        uint16_t found = RELAXED_LOAD(&table->index[probe]);
        if (!found)
            return add_cell(table, key, probe);
        if (RELAXED_LOAD(&table->cells[found - 1].key) == key)
            return &table->cells[found - 1];
    }
}

static void end_shortcuts(struct histograms *histograms)
{
    histograms->round += UINT64_C(1) << ROUND_SHIFT;
}

/* It leaves a new value, so that a quick call that was interrupted is declined. */
static void add_pending_call(struct histograms *histograms)
{
    uint64_t none = (uint64_t)++histograms->settlements << PENDING_NS_SHIFT;
    uint64_t pending = atomic_exchange(&histograms->pending, none);
    struct cell *cell = (void *)((char *)histograms + (uint32_t)pending);
    cpu_add(&cell->total_ns, pending >> PENDING_NS_SHIFT);
    cpu_add(&cell->calls, 1);
}

/* With signals held back. False if the sender has yet to empty the other table. */
static bool change_tables(struct histograms *histograms)
{
    unsigned full = table_in(histograms->cursor);
    if (histograms->tables[!full].is_retired)
        return false;
    histograms->cursor = cursor_of(histograms->cursor, !full, LABEL_SET_EMPTY) | CURSOR_IS_STALE;
    end_shortcuts(histograms);
    add_pending_call(histograms);
    histograms->tables[full].is_retired = true;
    return true;
}

static uint16_t *find_set(struct cell_table *table, uint64_t hash)
{
    for (size_t probe = hash >> 32;; probe++) {
        uint16_t *entry = &table->set_index[probe % LABEL_SET_INDEX_SIZE];
        if (!*entry || table->sets[*entry - FIRST_STORED_LABEL_SET].hash == hash)
            return entry;
    }
}

static bool has_room_for_set(const struct cell_table *table)
{
    return table->set_count < MOST_LABEL_SETS_TIMED &&
           table->arena_used + MOST_LABEL_WORDS <= LABEL_ARENA_WORDS;
}

static uint64_t add_set(struct histograms *histograms, const struct labels *labels, uint64_t hash)
{
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    bool has_room = has_room_for_set(&histograms->tables[table_in(histograms->cursor)]) ||
                    change_tables(histograms);
    unsigned which = table_in(histograms->cursor), id = LABEL_SET_OVERFLOW;
    if (has_room) {
        struct cell_table *table = &histograms->tables[which];
        struct label_set *set = &table->sets[table->set_count];
        *set = (struct label_set){
            hash, table->arena_used,
            (uint32_t)labels_pack_untitled(labels, table->arena + table->arena_used)};
        table->arena_used += set->words;
        id = FIRST_STORED_LABEL_SET + table->set_count++;
        *find_set(table, hash) = (uint16_t)id;
        histograms->cursor = cursor_of(histograms->cursor, which, id);
    }
    sys_signal_mask(signals);
    return cursor_of(0, which, id);
}

void histograms_forget_labels(struct histograms *histograms)
{
    cpu_add(&histograms->cursor, UINT64_C(1) << CHANGES_SHIFT);
    atomic_fetch_or(&histograms->cursor, CURSOR_IS_STALE);
}

/* The labels have changed since the last call. Only a new set costs a system call. */
__attribute__((noinline)) static uint64_t follow_labels(struct histograms *histograms,
                                                        const struct labels *labels)
{
    uint64_t old = histograms->cursor;
    uint64_t hash = labels_hash(labels);
    unsigned which = table_in(old);
    struct cell_table *table = &histograms->tables[which];
    unsigned id = hash ? *find_set(table, hash) : LABEL_SET_EMPTY;
    if (hash && !id)
        return has_room_for_set(table) || !histograms->tables[!which].is_retired
                   ? add_set(histograms, labels, hash)
                   : cursor_of(0, which, LABEL_SET_OVERFLOW);
    uint64_t cursor = cursor_of(old, which, id);
    atomic_compare_exchange_strong(&histograms->cursor, &old, cursor);
    return cursor;
}

static inline struct cell *cell_for(struct histograms *histograms, const struct labels *labels,
                                    uint32_t function, unsigned bucket)
{
    uint64_t cursor = RELAXED_LOAD(&histograms->cursor);
    if (cursor & CURSOR_IS_STALE)
        cursor = follow_labels(histograms, labels);
    return find_cell(&histograms->tables[table_in(cursor)], cell_key(cursor, function, bucket));
}

__attribute__((noinline)) static struct cell *cell_in_other_table(struct histograms *histograms,
                                                                  const struct labels *labels,
                                                                  uint32_t function,
                                                                  unsigned bucket)
{
    if (histograms->tables[!table_in(histograms->cursor)].is_retired)
        return NULL;
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    change_tables(histograms);
    sys_signal_mask(signals);
    return cell_for(histograms, labels, function, bucket);
}

struct cell *histograms_find(struct histograms *histograms, const struct labels *labels,
                             uint32_t function, unsigned bucket)
{
    struct cell *cell = cell_for(histograms, labels, function, bucket);
    return cell ? cell : cell_in_other_table(histograms, labels, function, bucket);
}

static size_t shortcut_place(uint64_t key)
{
    return top_bits_of_hash(key >> FIELD_BITS, SHORTCUT_BITS) + bucket_in(key);
}

/* The round is read before the limits, which the sender lowers. */
void histograms_add_shortcut(struct histograms *histograms, const struct cell *cell,
                             const _Atomic uint64_t *ranked_ns)
{
    uint64_t round = histograms->round, key = cell->key;
    uint64_t longest_ns = cell->longest_ns, least_ns = *ranked_ns;
    if (bucket_in(key) >= SHORTCUT_BUCKETS || histograms->is_adding_shortcut)
        return;
    size_t place = shortcut_place(key);
    histograms->is_adding_shortcut = true;
    RELAXED_STORE(&histograms->shortcut_keys[place], UINT64_MAX);
    add_pending_call(histograms);
    histograms->shortcut_ends[place].limit_ns = (uint32_t)LESSER(longest_ns, least_ns) + 1;
    histograms->shortcut_ends[place].cell = offset_of(histograms, cell);
    atomic_store_explicit(&histograms->shortcut_keys[place], round | key >> FIELD_BITS,
                          memory_order_release);
    histograms->is_adding_shortcut = false;
}

/* A call stops being pending before its cell has it. So in this order it is never seen twice, and
 * a sum that lacks it for a moment waits. */
static void collect_cell(const struct histograms *histograms, const struct cell_table *table,
                         struct cell *cell, cell_visitor *visit, void *context)
{
    uint64_t calls = cell->calls, total_ns = cell->total_ns, key = cell->key;
    uint64_t pending = histograms->pending;
    if ((uint32_t)pending == offset_of(histograms, cell)) {
        calls++;
        total_ns += pending >> PENDING_NS_SHIFT;
    }
    if (calls <= cell->collected_calls || !key)
        return;
    total_ns = GREATER(total_ns, cell->collected_ns);
    unsigned id = set_in(key);
    struct collected_cell collected = {
        .function = function_in(key),
        .row = cell->row,
        .bucket = bucket_in(key),
        .lost_labels = id == LABEL_SET_OVERFLOW,
        .calls = calls - cell->collected_calls,
        .total_ns = total_ns - cell->collected_ns,
        .longest_ns = atomic_exchange(&cell->longest_ns, 0),
    };
    if (id >= FIRST_STORED_LABEL_SET) {
        const struct label_set *set = &table->sets[id - FIRST_STORED_LABEL_SET];
        collected.labels = table->arena + set->start;
        collected.label_words = set->words;
    }
    cell->collected_calls = calls;
    cell->collected_ns = total_ns;
    visit(context, &collected);
}

/* Writes only where something was written before. */
static void empty(struct cell_table *table)
{
    for (uint32_t i = 0; i < table->cell_count; i++)
        for (uint16_t probe = first_probe(table->cells[i].key); table->index[probe];
             probe = next_probe(probe))
            table->index[probe] = 0;
    bytes_zero(table->cells, table->cell_count * sizeof *table->cells);
    if (table->set_count)
        bytes_zero(table->set_index, sizeof table->set_index);
    table->cell_count = table->set_count = table->arena_used = 0;
    table->is_retired = false;
}

void histograms_collect(struct histograms *histograms, bool is_last, cell_visitor *visit,
                        void *context)
{
    end_shortcuts(histograms);
    for (size_t i = 0; i < LENGTH_OF(histograms->tables); i++) {
        struct cell_table *table = &histograms->tables[i];
        bool is_over = is_last || table->is_retired;
        for (uint32_t position = 0, count = table->cell_count; position < count; position++)
            collect_cell(histograms, table, &table->cells[position], visit, context);
        if (is_over && (table->cell_count || table->is_retired))
            empty(table);
    }
    /* Those made meanwhile may have limits from before. */
    end_shortcuts(histograms);
    if (is_last) {
        histograms->cursor = histograms->pending = 0;
        histograms->is_adding_shortcut = false;
    }
}
