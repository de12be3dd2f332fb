/* The answer threads: user, system and wall time by thread and by process, busiest first. */
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/select/gaps.h"
#include "lib/analysis/select/titles.h"
#include "lib/base/cleanup.h"

struct process {
    uint64_t key;
    struct profile_thread sum;
    uint32_t threads;
    uint64_t busiest_ns;
};

static uint64_t cpu_ns(const struct profile_thread *thread)
{
    return thread->user_ns + thread->system_ns;
}

/* One that never ran needed no reading. */
static bool lacks_queued(const struct profile_thread *thread)
{
    return !thread->has_queued && cpu_ns(thread);
}

static int compare_threads(const void *left, const void *right)
{
    const struct profile_thread *a = left, *b = right;
    if (cpu_ns(a) != cpu_ns(b))
        return COMPARE(cpu_ns(b), cpu_ns(a));
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}

static int compare_processes(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    return compare_threads(&a->sum, &b->sum);
}

/* `key` and `number` are the one field in which a process differs from a thread. */
static json_t *row_json(const struct profile *profile, const struct profile_thread *thread,
                        const char *key, uint32_t number)
{
    /* clang-format off */
    return json_pack("{sI sI so so so sb so so so so so}",
        "pid", (json_int_t)thread->pid,
        key, (json_int_t)number,
        "name", json_profile_text(profile, thread->name),
        "title", thread->title ? json_profile_text(profile, thread->title) : json_null(),
        "executable", json_profile_text(profile, thread->executable),
        "live", thread->live,
        "cpu_seconds", json_seconds(cpu_ns(thread)),
        "user_seconds", json_seconds(thread->user_ns),
        "system_seconds", json_seconds(thread->system_ns),
        "wall_seconds", json_seconds(thread->wall_ns),
        "queued_seconds", lacks_queued(thread) ? json_null() : json_seconds(thread->queued_ns));
    /* clang-format on */
}

static json_t *threads_json(const struct profile *profile, const uint32_t *titles)
{
    AUTO_ARRAY ARRAY(struct profile_thread) sorted = {0};
    for (size_t id = 0; id < profile->threads.count; id++) {
        if (!ARRAY_PUSH(&sorted, profile->threads.items[id]))
            return NULL;
        sorted.items[id].title = titles[id];
    }
    ARRAY_SORT(&sorted, compare_threads);
    json_t *rows = json_array();
    ARRAY_EACH (thread, &sorted)
        json_list_add(&rows, row_json(profile, thread, "tid", thread->tid));
    return rows;
}

/* A process is named after its main thread, else its busiest. Its wall time is its longest-lived
 * thread's. */
static void add_to_process(struct process *process, const struct profile_thread *thread)
{
    struct profile_thread *sum = &process->sum;
    bool is_main = thread->tid == thread->pid, has_main = sum->tid == thread->pid;
    if (!sum->pid || is_main > has_main ||
        (is_main == has_main && cpu_ns(thread) > process->busiest_ns)) {
        sum->pid = thread->pid;
        sum->tid = thread->tid;
        sum->name = thread->name;
        sum->executable = thread->executable;
        process->busiest_ns = cpu_ns(thread);
    }
    sum->live |= thread->live;
    sum->user_ns += thread->user_ns;
    sum->system_ns += thread->system_ns;
    sum->queued_ns += thread->queued_ns;
    sum->has_queued |= thread->has_queued;
    if (thread->tid && thread->wall_ns > sum->wall_ns)
        sum->wall_ns = thread->wall_ns;
}

static json_t *processes_json(const struct profile *profile, const uint32_t *titles)
{
    AUTO_TABLE TABLE(struct process) processes = {0};
    AUTO_TABLE TABLE(struct { uint64_t key; }) seen = {0}; /* an exec gives a thread a second row */
    ARRAY_EACH (thread, &profile->threads) {
        uint64_t key = process_key_of(thread);
        struct process *process = TABLE_INTERN(&processes, &key);
        uint64_t id = (uint64_t)TABLE_ID(&processes, process) << 32 | thread->tid;
        size_t known = seen.count;
        if (!process || !TABLE_INTERN(&seen, &id))
            return NULL;
        process->threads += seen.count > known || !thread->tid;
        add_to_process(process, thread);
        process->sum.title = titles[thread - profile->threads.items];
    }
    ARRAY_SORT(&processes, compare_processes);
    json_t *rows = json_array();
    ARRAY_EACH (process, &processes)
        json_list_add(&rows, row_json(profile, &process->sum, "threads", process->threads));
    return rows;
}

json_t *answer_threads(const struct profile *profile, const json_t *request, struct error *error)
{
    (void)request;
    AUTO_FREE uint32_t *titles = titles_by_thread(profile);
    if (!titles)
        return json_no_memory(error);
    json_t *answer = answer_without_notes_on_names(answer_summary(profile));
    answer = json_answer_with(answer, "threads", threads_json(profile, titles), error);
    return json_answer_with(answer, "processes", processes_json(profile, titles), error);
}
