/* Relates statements to the lives of their processes, and to each other. */
#include "daemon/query/statements.h"

/* A shell that ran the program, or a master that waited for its workers, ends a moment later. */
#define TOGETHER_NS SECOND

#define OF_PROCESS_EACH(item, statements, process)                                                 \
    for (const struct statement *(item) = statement_at(statements, (process)->newest); (item);     \
         (item) = statement_at(statements, (item)->older))

static const struct statement *statement_at(const struct statements *statements, uint32_t plus_one)
{
    return plus_one ? &statements->all.items[plus_one - 1] : NULL;
}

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
static bool revive_the_last(struct statements *statements, int64_t last_ns)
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
           revive_the_last(statements, last_ns);
}

uint32_t statements_meet(struct statements *statements, const struct statement_text *text)
{
    struct statement_key key = {text->stream, text->stated_ns};
    struct heap_process *process = TABLE_INTERN(&statements->processes, &text->stream);
    size_t known = statements->all.count;
    struct statement *statement = process ? TABLE_INTERN(&statements->all, &key) : NULL;
    if (statements->all.count > known) {
        *statement = (struct statement){key, *text, FOREVER, .older = process->newest};
        process->newest = (uint32_t)statements->all.count;
    }
    return TABLE_ID(&statements->all, statement);
}

int64_t statement_until_ns(const struct statements *statements, const struct statement *statement)
{
    const struct heap_process *process = TABLE_FIND(&statements->processes, &statement->key.stream);
    int64_t until_ns = process->ended_ns;
    OF_PROCESS_EACH(other, statements, process)
    if (other->key.stated_ns > statement->key.stated_ns)
        until_ns = earlier(until_ns, other->from_ns);
    return until_ns;
}

bool statement_is_abandoned(const struct statements *statements, const struct statement *statement)
{
    const struct heap_process *process = TABLE_FIND(&statements->processes, &statement->key.stream);
    OF_PROCESS_EACH(other, statements, process)
    if (other->text.watched_ns > statement->text.watched_ns && other->from_ns != FOREVER)
        return true;
    return false;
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
        if (statement->from_ns == FOREVER || statement_is_abandoned(statements, statement))
            continue;
        int64_t until_ns = statement_until_ns(statements, statement);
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
        heap->lacks_history |= (holds_at_start || holds_at_end) && !statement->state.end.first;
    }
}

void statements_free(struct statements *statements)
{
    table_free(&statements->all);
    table_free(&statements->processes);
    table_free(&statements->threads);
}
