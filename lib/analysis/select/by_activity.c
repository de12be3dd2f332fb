/* Selects wall time by the state that a thread was in, and threads by whether they did anything. */
#include "common/own_labels.h"
#include "lib/analysis/select/filters.h"
#include "lib/analysis/select/row_filter.h"
#include "lib/base/cleanup.h"
#include "lib/profile/notes.h"

/* A pool's thread that wakes on a timer and finds no work stays well below this. */
#define IDLE_SHARE 0.001
#define STARTING_NS 1e6
/* One that wanted a CPU for this long is not idle, though it got none. */
#define STARVED_SHARE 0.25
#define NOTED_STATELESS_SHARE 0.01

#define IDLE_NOTE "Idle threads have "

static bool is_state(const char *text)
{
    return !strcmp(text, STATE_RUNNING) || !strcmp(text, STATE_QUEUED) ||
           !strcmp(text, STATE_BLOCKED);
}

bool select_state(struct profile *profile, const char *wanted)
{
    AUTO_FREE bool *kept = calloc(profile->samples.count + 1, sizeof *kept);
    if (!kept)
        return false;
    double total = 0, stateless = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        const struct metric *metric = &metrics[sample->key.metric];
        kept[i] = !(metric->copy_of ? metric->copy_of : metric)->includes_waiting;
        if (kept[i])
            continue;
        const char *state =
            profile_text(profile, profile_label_value(profile, sample->key.labels, STATE_LABEL));
        kept[i] = !strcmp(state, wanted);
        double amount = sample->key.metric == profile->metric ? (double)sample->amount : 0;
        total += amount;
        stateless += is_state(state) ? 0 : amount;
    }
    if (stateless > total * NOTED_STATELESS_SHARE)
        profile_note(
            profile,
            "%.0f%% of the %s has no state, so --state leaves it out. It is from threads that "
            "ended before their schedstat in /proc was read, a kernel without that file, an "
            "earlier release's agent, or labels that were over their limit.",
            100 * stateless / total, profile_metric(profile)->title);
    return row_filter_apply(profile, &(struct row_filter){.samples = kept});
}

/* A sum of short-lived threads has no length of life to go by. */
static bool is_idle(const struct profile_thread *thread)
{
    double cpu_ns = (double)thread->user_ns + (double)thread->system_ns,
           life_ns = (double)thread->wall_ns;
    return thread->tid && cpu_ns < life_ns * IDLE_SHARE + STARTING_NS &&
           cpu_ns + (double)thread->queued_ns < life_ns * STARVED_SHARE;
}

static size_t count_idle(const struct profile *profile)
{
    size_t count = 0;
    ARRAY_EACH (thread, &profile->threads)
        count += is_idle(thread);
    return count;
}

bool select_busy_threads(struct profile *profile)
{
    size_t idle = count_idle(profile);
    AUTO_FREE bool *busy = calloc(profile->threads.count + 1, sizeof *busy);
    if (!busy || !idle)
        return busy;
    for (size_t id = 0; id < profile->threads.count; id++)
        busy[id] = !is_idle(&profile->threads.items[id]);
    profile_note(profile,
                 "--hide-idle left out %zu of %zu threads, which ran for under %g%% of the time.",
                 idle, profile->threads.count, 100 * IDLE_SHARE);
    return row_filter_apply(profile,
                            &(struct row_filter){.threads = busy, .keeps_threadless = true});
}

void note_idle_threads(struct profile *profile)
{
    profile_drop_notes(profile, IDLE_NOTE);
    size_t idle = count_idle(profile);
    if (!profile_metric(profile)->includes_waiting || idle == profile->threads.count)
        return;
    double total = 0, in_idle = 0;
    ARRAY_EACH (sample, &profile->samples) {
        uint32_t thread = sample->key.thread;
        double amount = sample->key.metric == profile->metric ? (double)sample->amount : 0;
        total += amount;
        in_idle += thread != NO_ID && is_idle(&profile->threads.items[thread]) ? amount : 0;
    }
    if (in_idle * 2 > total)
        profile_note(profile,
                     IDLE_NOTE "%.0f%% of this time: %zu of %zu did next to nothing in it. To see "
                               "where the others wait, add --hide-idle.",
                     100 * in_idle / total, idle, profile->threads.count);
}
