/* Relates statements to the lives of their processes, and to each other. */
#include "daemon/query/statements.h"

/* A shell that ran the program, or a master that waited for its workers, ends a moment later. */
#define TOGETHER_NS SECOND

static bool learn_thread(struct statements *statements, const struct thread_row *row)
{
    struct heap_thread_key key = {row->stream, row->wire_id};
    struct heap_thread *thread = TABLE_INTERN(&statements->threads, &key);
    struct heap_process *process = TABLE_INTERN(&statements->processes, &row->stream);
    if (!thread || !process)
        return false;
    thread->row = row->id;
    process->pid = row->pid;
    process->ended_ns = later(process->ended_ns, row->ended_ns);
    return true;
}

static bool is_last_run(const struct scope *scope, const struct scope_run *run, int64_t end_ns)
{
    ARRAY_EACH (other, &scope->runs)
        if (earlier(other->life.to_ns, end_ns) > run->life.to_ns)
            return false;
    return true;
}

struct latest_stream {
    uint32_t key; /* a pid */
    int64_t stream;
};

/* Of an exec's two streams, only the second held anything at the end. */
static bool count_last_as_alive(struct statements *statements, int64_t last_ns)
{
    AUTO_TABLE TABLE(struct latest_stream) latest = {0};
    ARRAY_EACH (process, &statements->processes) {
        if (process->ended_ns < last_ns - TOGETHER_NS)
            continue;
        struct latest_stream *entry = TABLE_INTERN(&latest, &process->pid);
        if (!entry)
            return false;
        entry->stream = later(entry->stream, process->key);
    }
    ARRAY_EACH (entry, &latest) {
        struct heap_process *process = TABLE_FIND(&statements->processes, &entry->stream);
        process->ended_ns = FOREVER;
    }
    statements->last_end_ns = last_ns;
    return true;
}

bool statements_learn_lives(struct statements *statements, const struct importer *importer,
                            const struct scope *scope, const struct scope_run *run, int64_t end_ns)
{
    ARRAY_EACH (thread, &importer->threads)
        if (thread->row.run == run->id && thread->row.stream &&
            !learn_thread(statements, &thread->row))
            return false;
    ARRAY_EACH (stream, &run->live_streams) {
        struct heap_process *process = TABLE_INTERN(&statements->processes, stream);
        if (!process)
            return false;
        process->ended_ns = FOREVER;
    }
    int64_t last_ns = 0;
    ARRAY_EACH (process, &statements->processes)
        last_ns = later(last_ns, process->ended_ns);
    return last_ns > end_ns || !is_last_run(scope, run, end_ns) ||
           count_last_as_alive(statements, last_ns);
}

uint32_t statements_intern(struct statements *statements, const struct statement_text *text)
{
    struct statement_key key = {text->stream, text->stated_ns};
    struct heap_process *process = TABLE_INTERN(&statements->processes, &text->stream);
    size_t known = statements->all.count;
    struct statement *statement = process ? TABLE_INTERN(&statements->all, &key) : NULL;
    if (statement && statements->all.count > known) {
        *statement = (struct statement){key, *text, .from_ns = FOREVER};
        process->watched_ns = later(process->watched_ns, text->watched_ns);
    }
    return TABLE_ID(&statements->all, statement);
}

/* By process, and then newest first. */
static int compare_statements(const void *left, const void *right)
{
    struct statement_key a = (*(struct statement *const *)left)->key;
    struct statement_key b = (*(struct statement *const *)right)->key;
    return a.stream != b.stream ? COMPARE(a.stream, b.stream) : COMPARE(b.stated_ns, a.stated_ns);
}

bool statements_find_ends(struct statements *statements)
{
    AUTO_ARRAY ARRAY(struct statement *) sorted = {0};
    ARRAY_EACH (statement, &statements->all)
        if (!ARRAY_PUSH(&sorted, statement))
            return false;
    ARRAY_SORT(&sorted, compare_statements);
    const struct statement *newer = NULL;
    ARRAY_EACH (each, &sorted) {
        struct statement *statement = *each;
        const struct heap_process *process =
            TABLE_FIND(&statements->processes, &statement->key.stream);
        bool is_replaced = newer && newer->key.stream == statement->key.stream;
        statement->until_ns =
            is_replaced ? earlier(newer->from_ns, newer->until_ns) : process->ended_ns;
        statement->is_abandoned = statement->text.watched_ns < process->watched_ns;
        newer = statement;
    }
    return true;
}

int64_t statements_thread(const struct statements *statements, const struct statement_text *text)
{
    struct heap_thread_key key = {text->stream, text->wire_thread};
    const struct heap_thread *thread = TABLE_FIND(&statements->threads, &key);
    return thread ? thread->row : 0;
}

static void describe_sampling(const struct statement *statement, struct profile_heap *heap)
{
    struct profile_heap own = {.interval = statement->text.interval,
                               .widest_interval = statement->text.widest_interval,
                               .watched_ns = statement->text.watched_ns,
                               .stopped_ns = (int64_t)statement->state.end.second};
    profile_heap_merge(heap, &own);
}

static void add_resident(struct profile_heap *heap, struct amounts change, uint64_t sign)
{
    heap->resident_change += sign * change.first;
    heap->shared_change += sign * change.second;
}

void statements_describe(const struct statements *statements, struct window window,
                         struct profile_heap *heap)
{
    ARRAY_EACH (statement, &statements->all) {
        if (statement->is_abandoned)
            continue;
        int64_t until_ns = statement->until_ns;
        bool holds_at_start = statement->from_ns <= window.from_ns && until_ns > window.from_ns;
        bool holds_at_end = until_ns > window.to_ns;
        if (holds_at_start || holds_at_end || statement->from_ns > window.from_ns)
            describe_sampling(statement, heap);
        if (holds_at_start)
            add_resident(heap, statement->resident.start, UINT64_MAX);
        if (holds_at_end) {
            add_resident(heap, statement->resident.end, 1);
            heap->ended_ns = later(heap->ended_ns, statements->last_end_ns);
        }
        heap->lacks_history |=
            (holds_at_start || holds_at_end) && (int64_t)statement->state.end.first <= 0;
    }
}

void statements_free(struct statements *statements)
{
    table_free(&statements->all);
    table_free(&statements->processes);
    table_free(&statements->threads);
}
