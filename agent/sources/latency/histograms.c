/* Adds calls to a thread's histograms in the hook, which a signal handler may re-enter, and
 * collects them in the sender. */
#include "agent/sources/latency/histograms.h"

static uint64_t cursor_of(uint32_t changes, unsigned table, unsigned set)
{
    return (uint64_t)changes << CHANGES_SHIFT | table << FIELD_BITS | set;
}

static unsigned table_in(uint64_t cursor)
{
    return cursor >> FIELD_BITS & 1;
}

static uint64_t cell_key(uint32_t function, unsigned set, unsigned bucket)
{
    return ((uint64_t)(function + 1) << FIELD_BITS | set) << FIELD_BITS | bucket;
}

static uint32_t row_of(uint64_t key)
{
    return ((key >> 2 * FIELD_BITS) * 61 + (key >> FIELD_BITS & FIELD_MASK) * 683) % CELL_ROWS;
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

/* With signals held back. False if the sender has yet to empty the other table. */
static bool change_tables(struct histograms *histograms, uint32_t changes)
{
    unsigned full = table_in(histograms->cursor);
    if (histograms->tables[!full].is_retired)
        return false;
    histograms->cursor = cursor_of(changes - 1, !full, LABEL_SET_EMPTY);
    bytes_zero((void *)histograms->recent, sizeof histograms->recent);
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
                    change_tables(histograms, labels->changes);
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
        histograms->cursor = cursor_of(labels->changes, which, id);
    }
    sys_signal_mask(signals);
    return cursor_of(0, which, id);
}

/* The labels have changed since the last call. Only a new set costs a system call. */
__attribute__((noinline)) static uint64_t follow_labels(struct histograms *histograms,
                                                        const struct labels *labels)
{
    uint64_t old = histograms->cursor;
    uint32_t changes = labels->changes;
    uint64_t hash = labels_hash(labels);
    unsigned which = table_in(old);
    struct cell_table *table = &histograms->tables[which];
    unsigned id = hash ? *find_set(table, hash) : LABEL_SET_EMPTY;
    if (hash && !id)
        return has_room_for_set(table) || !histograms->tables[!which].is_retired
                   ? add_set(histograms, labels, hash)
                   : cursor_of(0, which, LABEL_SET_OVERFLOW);
    uint64_t cursor = cursor_of(changes, which, id);
    atomic_compare_exchange_strong(&histograms->cursor, &old, cursor);
    return cursor;
}

static inline struct cell *cell_for(struct histograms *histograms, const struct labels *labels,
                                    uint32_t function, unsigned bucket)
{
    uint64_t cursor = RELAXED_LOAD(&histograms->cursor);
    if (cursor >> CHANGES_SHIFT != labels->changes)
        cursor = follow_labels(histograms, labels);
    return find_cell(&histograms->tables[table_in(cursor)],
                     cell_key(function, cursor & FIELD_MASK, bucket));
}

__attribute__((noinline)) static struct cell *cell_in_other_table(struct histograms *histograms,
                                                                  const struct labels *labels,
                                                                  uint32_t function,
                                                                  unsigned bucket)
{
    if (histograms->tables[!table_in(histograms->cursor)].is_retired)
        return NULL;
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    change_tables(histograms, labels->changes);
    sys_signal_mask(signals);
    return cell_for(histograms, labels, function, bucket);
}

struct cell *histograms_find(struct histograms *histograms, const struct labels *labels,
                             uint32_t function, unsigned bucket)
{
    unsigned table = table_in(histograms->cursor);
    struct cell *cell = cell_for(histograms, labels, function, bucket);
    if (!cell)
        return cell_in_other_table(histograms, labels, function, bucket);
    size_t place = top_bits_of_hash(cell->key >> FIELD_BITS, RECENT_CELL_BITS) + bucket;
    struct cell *_Atomic *recent = &histograms->recent[place % LENGTH_OF(histograms->recent)];
    RELAXED_STORE(recent, cell);
    atomic_signal_fence(memory_order_seq_cst);
    if (table_in(histograms->cursor) != table)
        RELAXED_STORE(recent, NULL);
    return cell;
}

static void collect_cell(const struct cell_table *table, struct cell *cell, cell_visitor *visit,
                         void *context)
{
    uint64_t calls = cell->calls, total_ns = cell->total_ns, key = cell->key;
    if (calls == cell->collected_calls || !key)
        return;
    unsigned id = key >> FIELD_BITS & FIELD_MASK;
    struct collected_cell collected = {
        .function = (uint32_t)(key >> 2 * FIELD_BITS) - 1,
        .row = cell->row,
        .bucket = key & FIELD_MASK,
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
    for (size_t i = 0; i < LENGTH_OF(histograms->tables); i++) {
        struct cell_table *table = &histograms->tables[i];
        bool is_over = is_last || table->is_retired;
        for (uint32_t position = 0, count = table->cell_count; position < count; position++)
            collect_cell(table, &table->cells[position], visit, context);
        if (is_over && (table->cell_count || table->is_retired))
            empty(table);
    }
    if (is_last)
        bytes_zero(histograms, offsetof(struct histograms, tables));
}
