/* Reads /proc/self/task/TID/schedstat for the threads that ran. Runs in the sender. */
#include "agent/sources/wall/queue.h"

#include "agent/base/text.h"
#include "agent/record/tasks.h"
#include "agent/settings/run.h"
#include "agent/sources/wall/throttling.h"

enum {
    /* A thread that used less is read only once a second, so that reading costs it under 1%. */
    WORTH_READING_NS = NS_PER_MS,
    HIGHEST_HELD_FD = 200, /* which leaves most to the files that cannot be opened again */
    SIGN_OF_THROTTLING_NS = 5 * NS_PER_MS,
};

struct queue_thread {
    struct task_file file;
    bool is_known;
    bool was_paused;
    bool has_reading; /* to count on from */
    int64_t queued_ns;
    int64_t read_ns;       /* when */
    int64_t unread_cpu_ns; /* used since */
    int64_t found_ns;
};

DEFINE_PART(thread, queue_thread, queue_of);

int64_t queue_found_ns(const struct thread *thread)
{
    return queue_of(thread)->found_ns;
}

bool queue_is_known(const struct thread *thread)
{
    return queue_of(thread)->is_known;
}

/* The third number counts its turns on a CPU, and is 0 if the kernel keeps none of them. */
static bool read_statistics(const struct thread *thread, int64_t *ran_ns, int64_t *queued_ns)
{
    char line[80];
    tasks_read_held(&queue_of(thread)->file, HIGHEST_HELD_FD, thread->tid, "schedstat", line,
                    sizeof line);
    uint64_t numbers[3];
    const char *word = line;
    for (size_t i = 0; i < LENGTH_OF(numbers); i++, word = text_next_word(word)) {
        const char *digits = word;
        numbers[i] = text_number(&digits, 10);
    }
    *ran_ns = (int64_t)numbers[0];
    *queued_ns = (int64_t)numbers[1];
    return numbers[2];
}

/* With no earlier reading, the part of the thread's waiting that is ours is taken to be the part of
 * its CPU time that is. A launcher that ran briefly before an exec had no time to wait long. */
static int64_t own_part(const struct queue_thread *queue, int64_t queued_ns, int64_t ran_ns,
                        int64_t own_cpu_ns)
{
    enum { PARTS = 1 << 10 };
    bool is_from_launch = !this_run.is_attached && !queue->was_paused;
    if (ran_ns <= own_cpu_ns + (is_from_launch ? BRIEF_PROCESS_NS : 0))
        return queued_ns;
    return queued_ns / (ran_ns / GREATER(own_cpu_ns / PARTS, 1)) * PARTS;
}

static void read_thread(struct thread *thread, int64_t now)
{
    struct queue_thread *queue = queue_of(thread);
    int64_t ran_ns, queued_ns, cpu_ns = queue->unread_cpu_ns;
    queue->read_ns = now;
    queue->unread_cpu_ns = 0;
    if (!read_statistics(thread, &ran_ns, &queued_ns))
        return;
    int64_t found_ns = queue->has_reading ? queued_ns - queue->queued_ns
                                          : LESSER(own_part(queue, queued_ns, ran_ns, cpu_ns),
                                                   now - thread->started_ns);
    queue->found_ns = GREATER(found_ns, 0);
    queue->queued_ns = queued_ns;
    queue->is_known = queue->has_reading = true;
    /* Never 0, which would not be kept, and so could not be told from no reading. */
    batch_add_sample(
        thread, &(struct batch_sample){.metric = METRIC_QUEUED, .amount = GREATER(found_ns, 1)});
}

static void begin_harvest(enum harvest_kind kind)
{
    bool is_wanted =
        !settings[SETTING_PAUSED] && (settings[SETTING_WALL] || !harvest_ends_brief_process(kind));
    int64_t now = sys_now(), found_ns = 0;
    THREADS_EACH (thread) {
        struct queue_thread *queue = queue_of(thread);
        queue->found_ns = 0;
        queue->was_paused |= settings[SETTING_PAUSED] != 0;
        queue->has_reading &= !settings[SETTING_PAUSED];
        if (!is_wanted || !thread->account.observed || thread->account.gone)
            continue;
        queue->unread_cpu_ns += thread->account.used_ns;
        bool is_due = kind != HARVEST_ROUTINE || settings[SETTING_WALL] ||
                      queue->unread_cpu_ns >= WORTH_READING_NS ||
                      now - queue->read_ns >= NS_PER_SECOND;
        if (queue->unread_cpu_ns && is_due)
            read_thread(thread, now);
        found_ns += queue->found_ns;
    }
    if (found_ns >= SIGN_OF_THROTTLING_NS)
        throttling_check(now);
}

static void thread_replaced(struct thread *old, struct thread *replacement)
{
    tasks_close_held(&queue_of(old)->file);
    *queue_of(replacement) = *queue_of(old);
}

static void sender_end(void)
{
    THREADS_EACH (thread)
        tasks_close_held(&queue_of(thread)->file);
}

static void thread_gone(struct thread *thread)
{
    tasks_close_held(&queue_of(thread)->file);
    bytes_zero(queue_of(thread), sizeof(struct queue_thread));
}

const struct source queue_source = {
    .sender_end = sender_end,
    .begin_harvest = begin_harvest,
    .thread_replaced = thread_replaced,
    .thread_gone = thread_gone,
};
