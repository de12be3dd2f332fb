/* Translates a catalog's ids into a profile's, each once, and only those that the window uses. */
#include "daemon/query/import.h"

#include <stdio.h>

#include "lib/base/cleanup.h"
#include "lib/base/reader.h"

enum { MAX_SHOWN_NOTES = 16, NODES_AHEAD = 32 };

/* Each array is by the catalog's id, and holds the profile's plus one, or 0 if it has none yet. */
struct import {
    struct importer *importer;
    struct profile *profile;
    const struct catalog_copy *catalog;
    struct bytes run_labels;
    uint32_t *label_sets, *modules, *locations, *nodes;
    uint32_t *threads; /* the profile's id, which may be NO_ID, plus two */
    uint32_t *samples; /* or NULL */
};

bool importer_know_thread(struct importer *importer, const struct thread_row *row)
{
    if (importer->pid && row->pid != importer->pid)
        return true;
    struct known_thread *thread = TABLE_INTERN(&importer->threads, &row->id);
    importer->profile->failed |= !thread;
    if (thread) {
        thread->row = *row;
        thread->row.executable = thread->row.title = NULL;
        thread->title = profile_string(importer->profile, row->title);
        thread->executable = profile_string(importer->profile, row->executable);
    }
    return thread;
}

uint32_t importer_use_thread(struct importer *importer, struct known_thread *thread)
{
    if (!thread->id_plus_one) {
        struct profile_thread added = {.pid = thread->row.pid,
                                       .tid = thread->row.tid,
                                       .name = profile_string(importer->profile, thread->row.name),
                                       .executable = thread->executable,
                                       .title = thread->title,
                                       .live = thread->row.ended_ns == FOREVER};
        thread->id_plus_one = profile_add_thread(importer->profile, &added) + 1;
    }
    return thread->id_plus_one - 1;
}

void importer_finish(struct importer *importer)
{
    struct profile *profile = importer->profile;
    profile->stacks.items = TAKE(importer->stacks.nodes.items);
    profile->stacks.count = profile->stacks.capacity = importer->stacks.nodes.count;
    tree_free(&importer->stacks);
}

void importer_free(struct importer *importer)
{
    tree_free(&importer->stacks);
    ARRAY_FREE(&importer->first_samples);
    table_free(&importer->later_samples);
    table_free(&importer->threads);
    table_free(&importer->counting);
    pool_free(&importer->notes);
}

static const char *text_of(const struct import *import, uint32_t text)
{
    return import->catalog->texts.entries.items[text].bytes;
}

static uint32_t thread_of(struct import *import, uint32_t thread)
{
    if (!import->threads[thread]) {
        int64_t id = (int64_t)import->catalog->threads.items[thread].key.id;
        struct known_thread *known = TABLE_FIND(&import->importer->threads, &id);
        import->threads[thread] =
            (known ? importer_use_thread(import->importer, known) : NO_ID) + 2;
    }
    return import->threads[thread] - 2;
}

static uint32_t module_of(struct import *import, uint32_t module)
{
    if (import->modules[module])
        return import->modules[module] - 1;
    const struct catalog_module_key *key = &import->catalog->modules.items[module].key;
    uint32_t id = profile_module(import->profile, &key->file, text_of(import, key->path));
    if (id != NO_ID) {
        struct profile_module *added = &import->profile->modules.items[id];
        added->build_id = profile_string(import->profile, text_of(import, key->build_id));
        added->kind = key->kind;
        added->executable |= (key->flags & WIRE_MODULE_EXECUTABLE) != 0;
        added->hooked |= (key->flags & WIRE_MODULE_HOOKED) != 0;
        added->patchable |= (key->flags & WIRE_MODULE_PATCHABLE) != 0;
    }
    import->modules[module] = id + 1;
    return id;
}

static uint32_t location_of(struct import *import, uint32_t location)
{
    if (!import->locations[location]) {
        uint64_t address = import->catalog->locations.items[location].key;
        uint32_t module = WIRE_ADDRESS_MODULE(address);
        import->locations[location] =
            profile_location(import->profile, module ? module_of(import, module - 1) : NO_ID,
                             WIRE_ADDRESS_OFFSET(address)) +
            1;
    }
    return import->locations[location] - 1;
}

struct label_list {
    ARRAY(struct profile_label) list;
};

static void add_labels(struct profile *profile, struct label_list *labels, struct bytes bytes)
{
    for (struct reader in = reader_of(bytes.data, bytes.size); in.left;) {
        struct profile_label label = {.key = profile_string(profile, reader_text(&in))};
        label.value = profile_string(profile, reader_text(&in));
        bool is_new = true;
        ARRAY_EACH (known, &labels->list)
            is_new &= known->key != label.key;
        profile->failed |= is_new && !ARRAY_PUSH(&labels->list, label);
    }
}

/* Where a thread and its run have the same key, the thread's value wins. */
static uint32_t labels_of(struct import *import, uint32_t text)
{
    if (!import->label_sets[text]) {
        struct label_list labels = {0};
        size_t size = import->catalog->texts.entries.items[text].size;
        add_labels(import->profile, &labels, (struct bytes){text_of(import, text), size});
        add_labels(import->profile, &labels, import->run_labels);
        import->label_sets[text] =
            profile_label_set(import->profile, labels.list.items, labels.list.count) + 1;
        ARRAY_FREE(&labels.list);
    }
    return import->label_sets[text] - 1;
}

static bool is_by_stack(struct series_key key)
{
    const struct metric *metric = series_metric(key);
    return metric && metric->subject == SUBJECT_STACK;
}

static bool is_wanted(const struct import *import, const struct slice *sum, size_t series)
{
    struct series_key key = import->catalog->series.items[series].key;
    uint32_t pid = import->importer->pid;
    uint64_t own = import->catalog->threads.items[key.thread].key.pid;
    return slice_has(sum, (uint32_t)series) &&
           slice_is_level(sum, (uint32_t)series) == import->importer->takes_levels &&
           (!pid || own == pid || (!own && key.kind == SERIES_LOST));
}

/* A node's parent comes before it, so one pass back marks all the callers. */
static void mark_wanted_nodes(struct import *import, const struct slice *sum)
{
    const struct catalog_copy *catalog = import->catalog;
    size_t samples = 0, nodes = 0;
    for (size_t i = 0; i < sum->amounts.count; i++) {
        struct series_key key = catalog->series.items[i].key;
        if (is_by_stack(key) && is_wanted(import, sum, i)) {
            import->nodes[key.subject] = 1;
            samples++;
        }
    }
    for (size_t node = catalog->nodes.count; node--;) {
        uint32_t parent = catalog->nodes.items[node].key.parent;
        nodes += import->nodes[node];
        if (import->nodes[node] && parent != NO_ID)
            import->nodes[parent] = 1;
    }
    tree_reserve(&import->importer->stacks, nodes, samples < nodes ? samples : nodes);
    if (!import->profile->samples.count)
        (void)ARRAY_RESERVE(&import->profile->samples, samples);
}

/* The parent must have been added. */
static struct stack_key stack_key_of(struct import *import, size_t node)
{
    struct stack_key key = import->catalog->nodes.items[node].key;
    return (struct stack_key){key.parent == NO_ID ? NO_ID : import->nodes[key.parent] - 1,
                              location_of(import, key.location)};
}

static bool add_stacks(struct import *import)
{
    struct importer *importer = import->importer;
    size_t count = import->catalog->nodes.count;
    for (size_t node = 0, ahead = NODES_AHEAD; node < count; node++, ahead++) {
        if (ahead < count && import->nodes[ahead] &&
            import->catalog->nodes.items[ahead].key.parent < node)
            tree_expect(&importer->stacks, stack_key_of(import, ahead));
        if (import->nodes[node] &&
            !(import->nodes[node] = tree_node(&importer->stacks, stack_key_of(import, node)) + 1))
            return false;
    }
    size_t known = importer->first_samples.count, more = importer->stacks.nodes.count - known;
    if (!ARRAY_RESERVE(&importer->first_samples, more + 1))
        return false;
    memset(importer->first_samples.items + known, 0, more * sizeof(uint32_t));
    importer->first_samples.count += more;
    return true;
}

/* NULL when out of memory. */
static struct profile_sample *sample_for(struct importer *importer, struct sample_key key)
{
    struct profile *profile = importer->profile;
    uint32_t *position = &importer->first_samples.items[key.stack];
    if (*position && memcmp(&profile->samples.items[*position - 1].key, &key, sizeof key) != 0) {
        struct later_sample *later = TABLE_INTERN(&importer->later_samples, &key);
        if (!later)
            return NULL;
        position = &later->position_plus_one;
    }
    if (!*position && ARRAY_PUSH(&profile->samples, (struct profile_sample){.key = key}))
        *position = (uint32_t)profile->samples.count;
    return *position ? &profile->samples.items[*position - 1] : NULL;
}

/* Returns its position, plus one. */
static uint32_t add_sample(struct importer *importer, struct sample_key key, struct amounts amounts)
{
    struct profile_sample *sample = sample_for(importer, key);
    importer->profile->failed |= !sample;
    if (sample) {
        amounts_merge_into(metrics[key.metric].merge, &sample->amount, &sample->count,
                           amounts.first, amounts.second);
    }
    return TABLE_ID(&importer->profile->samples, sample) + 1;
}

static void add_time(struct import *import, uint32_t thread, struct amounts amounts)
{
    if (thread == NO_ID)
        return;
    import->profile->threads.items[thread].user_ns += amounts.first;
    import->profile->threads.items[thread].system_ns += amounts.second;
}

static void add_queued(struct import *import, uint32_t thread, uint64_t ns)
{
    if (thread == NO_ID)
        return;
    import->profile->threads.items[thread].queued_ns += ns;
    import->profile->threads.items[thread].has_queued = true;
}

static void add_counting(struct import *import, uint64_t pid, const char *choice,
                         struct amounts amounts)
{
    struct process_counting_key key = {(uint32_t)pid, profile_string(import->profile, choice)};
    struct process_counting *counting = TABLE_INTERN(&import->importer->counting, &key);
    import->profile->failed |= !counting;
    if (counting) {
        counting->on_ns = saturating_sum(counting->on_ns, amounts.first);
        counting->off_ns = saturating_sum(counting->off_ns, amounts.second);
    }
}

static void add_counted_code(struct import *import, struct series_key key)
{
    uint64_t base = import->catalog->locations.items[key.subject].key;
    const struct pool_entry *text = &import->catalog->texts.entries.items[key.detail];
    if (!WIRE_ADDRESS_MODULE(base))
        return;
    struct counted_code_key code = {module_of(import, WIRE_ADDRESS_MODULE(base) - 1), 0, 0};
    struct wire_counted_range range;
    for (size_t at = 0; at + sizeof range <= text->size; at += sizeof range) {
        memcpy(&range, text->bytes + at, sizeof range);
        code.start = WIRE_ADDRESS_OFFSET(base) + range.start;
        code.end = WIRE_ADDRESS_OFFSET(base) + range.end;
        import->profile->failed |= !TABLE_INTERN(&import->profile->counted_code, &code);
    }
}

/* A thousand workers that say the same are shown once. */
static void add_note(struct import *import, uint64_t pid, const char *text)
{
    struct pool *notes = &import->importer->notes;
    if (pool_find(notes, text, strlen(text)) != NO_ID)
        return;
    if (notes->entries.count >= MAX_SHOWN_NOTES) {
        profile_note(import->profile, "Further notes of its processes are left out. A shorter "
                                      "window, or one process, has fewer.");
        return;
    }
    import->profile->failed |= pool_intern(notes, text, strlen(text)) == NO_ID;
    profile_note(import->profile, "Process %llu: %s", (unsigned long long)pid, text);
}

/* A profile's samples say which metric they are of. Each other subject has room for one metric. */
static void add_amounts(struct import *import, size_t series, uint32_t thread,
                        struct amounts amounts)
{
    struct series_key key = import->catalog->series.items[series].key;
    enum metric_subject subject = metrics[key.kind].subject;
    if (subject == SUBJECT_STACK) {
        struct sample_key sample = {import->nodes[key.subject] - 1, thread,
                                    labels_of(import, key.detail), key.kind};
        uint32_t position = add_sample(import->importer, sample, amounts);
        if (import->samples)
            import->samples[series] = position;
    } else if (subject == SUBJECT_ARC) {
        struct arc_key arc = {location_of(import, key.subject), 0, thread, labels_of(import, 0)};
        arc.callee = location_of(import, key.detail);
        profile_add_arc(import->profile, arc, amounts.first);
    } else if (subject == SUBJECT_LOCATION) {
        struct block_key block = {location_of(import, key.subject), thread, labels_of(import, 0)};
        profile_add_block(import->profile, block, amounts.first);
    } else {
        add_queued(import, thread, amounts.first);
    }
}

static void add_series(struct import *import, size_t series, struct amounts amounts)
{
    struct series_key key = import->catalog->series.items[series].key;
    struct profile *profile = import->profile;
    uint32_t thread = thread_of(import, key.thread);
    uint64_t pid = import->catalog->threads.items[key.thread].key.pid;
    if (series_metric(key)) {
        add_amounts(import, series, thread, amounts);
    } else if (key.kind == SERIES_TIME) {
        add_time(import, thread, amounts);
    } else if (key.kind == SERIES_LOST) {
        profile->lost_samples += amounts.first;
        profile->lost_calls += amounts.second;
    } else if (key.kind == SERIES_COUNTING) {
        add_counting(import, pid, text_of(import, key.subject), amounts);
    } else if (key.kind == SERIES_COUNTED_CODE) {
        add_counted_code(import, key);
    } else if (key.kind == SERIES_NOTE) {
        add_note(import, pid, text_of(import, key.subject));
    } else {
        add_note(import, pid,
                 "A newer gprofd stored measurements that this one does not know and leaves out. "
                 "Upgrade gprofd to see them.");
    }
}

/* A report needs the executable even if nothing was seen in it, as snapshot does. */
static void add_executables(struct import *import)
{
    const struct profile *profile = import->profile;
    for (uint32_t i = 0; i < import->catalog->modules.count; i++) {
        const struct catalog_module_key *key = &import->catalog->modules.items[i].key;
        const char *path = text_of(import, key->path);
        /* Known threads have put their executables among the strings. */
        bool is_run = pool_find(&profile->strings, path, strlen(path)) != NO_ID;
        bool is_needed =
            (key->flags & WIRE_MODULE_EXECUTABLE) && (is_run || !import->importer->pid);
        /* One that is there already may have been defined again with more flags. */
        if (is_needed || TABLE_FIND(&profile->modules, &key->file))
            module_of(import, i);
    }
}

void importer_add(struct importer *importer, const struct catalog_copy *catalog,
                  const struct slice *sum, struct bytes run_labels, uint32_t *samples)
{
    struct import import = {.importer = importer,
                            .profile = importer->profile,
                            .catalog = catalog,
                            .run_labels = run_labels};
    import.samples = samples;
    AUTO_FREE uint32_t *ids =
        calloc(catalog->texts.entries.count + catalog->modules.count + catalog->locations.count +
                   catalog->nodes.count + catalog->threads.count + 1,
               sizeof *ids);
    importer->profile->failed |= !ids;
    if (!ids || !catalog->texts.entries.count)
        return;
    import.label_sets = ids;
    import.modules = import.label_sets + catalog->texts.entries.count;
    import.locations = import.modules + catalog->modules.count;
    import.nodes = import.locations + catalog->locations.count;
    import.threads = import.nodes + catalog->nodes.count;

    mark_wanted_nodes(&import, sum);
    importer->profile->failed |= !add_stacks(&import);
    /* In order, since that is how the catalog lies in memory. */
    for (size_t i = 0; i < sum->amounts.count && !importer->profile->failed; i++)
        if (is_wanted(&import, sum, i))
            add_series(&import, i, sum->amounts.items[i]);
    add_executables(&import);
}
