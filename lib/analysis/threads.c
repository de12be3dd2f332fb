/* The answer threads: user, system and wall time by thread and by process, busiest first. */
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"

struct process {
    uint32_t key; /* the pid */
    struct profile_thread sum;
    uint32_t threads;
    uint64_t busiest_ns;
};

static uint64_t cpu_ns(const struct profile_thread *thread)
{
    return thread->user_ns + thread->system_ns;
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
    return json_pack("{sI sI so so sb so so so so}",
        "pid", (json_int_t)thread->pid,
        key, (json_int_t)number,
        "name", json_profile_text(profile, thread->name),
        "executable", json_profile_text(profile, thread->executable),
        "live", thread->live,
        "cpu_seconds", json_seconds(cpu_ns(thread)),
        "user_seconds", json_seconds(thread->user_ns),
        "system_seconds", json_seconds(thread->system_ns),
        "wall_seconds", json_seconds(thread->wall_ns));
    /* clang-format on */
}

static json_t *threads_json(const struct profile *profile)
{
    AUTO_ARRAY ARRAY(struct profile_thread) sorted = {0};
    ARRAY_EACH (thread, &profile->threads)
        if (!ARRAY_PUSH(&sorted, *thread))
            return NULL;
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
    if (thread->tid && thread->wall_ns > sum->wall_ns)
        sum->wall_ns = thread->wall_ns;
}

static json_t *processes_json(const struct profile *profile)
{
    AUTO_TABLE TABLE(struct process) processes = {0};
    AUTO_TABLE TABLE(struct { uint64_t key; }) seen = {0}; /* an exec gives a thread a second row */
    ARRAY_EACH (thread, &profile->threads) {
        struct process *process = TABLE_INTERN(&processes, &thread->pid);
        uint64_t id = (uint64_t)thread->pid << 32 | thread->tid;
        size_t known = seen.count;
        if (!process || !TABLE_INTERN(&seen, &id))
            return NULL;
        process->threads += seen.count > known || !thread->tid;
        add_to_process(process, thread);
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
    json_t *answer = answer_summary(profile);
    answer = json_answer_with(answer, "threads", threads_json(profile), error);
    return json_answer_with(answer, "processes", processes_json(profile), error);
}
