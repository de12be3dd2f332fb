/* Keeps each thread's balance, and labels wall samples. Runs in the sender. */
#include "agent/sources/wall/states.h"

#include "common/own_labels.h"

enum {
    /* Looks are too rare to match the clock closely, and their errors must not pile up. */
    MOST_CPU_BALANCE_NS = 100 * NS_PER_MS,
    MOST_QUEUED_BALANCE_NS = NS_PER_SECOND,
    /* Less waits for more, or every sample would be stored twice. */
    LEAST_QUEUED_NS = NS_PER_MS,
    SAMPLE_PARTS = 1 << 10,
};

void states_add_readings(struct state_balance *balance, int64_t cpu_ns, int64_t queued_ns)
{
    balance->cpu_ns = LESSER(balance->cpu_ns, MOST_CPU_BALANCE_NS) + cpu_ns;
    balance->queued_ns = LESSER(balance->queued_ns, MOST_QUEUED_BALANCE_NS) + queued_ns;
}

static int64_t take_queued(struct state_balance *balance, int64_t most_ns)
{
    int64_t ns = LESSER(balance->queued_ns, most_ns);
    ns = ns < LEAST_QUEUED_NS ? 0 : ns;
    balance->queued_ns -= ns;
    return ns;
}

int64_t states_take_excess(struct state_balance *balance, int64_t running_ns)
{
    return take_queued(balance, LESSER(running_ns, running_ns - balance->cpu_ns));
}

int64_t states_take_running(struct state_balance *balance, int64_t running_ns)
{
    int64_t queued_ns = states_take_excess(balance, running_ns);
    balance->cpu_ns = GREATER(balance->cpu_ns - (running_ns - queued_ns), -MOST_CPU_BALANCE_NS);
    return queued_ns;
}

int64_t states_take_blocked(struct state_balance *balance, int64_t blocked_ns, int64_t running_ns)
{
    int64_t reserved_ns = GREATER(LESSER(running_ns, running_ns - balance->cpu_ns), 0);
    return take_queued(balance, LESSER(blocked_ns, balance->queued_ns - reserved_ns));
}

static void report_part(struct thread *thread, struct batch_sample part, const char *state)
{
    static uint64_t labels[MOST_LABEL_WORDS];
    if (part.amount <= 0)
        return;
    if (state) {
        bytes_copy(labels, part.labels, part.label_words * sizeof *labels);
        part.label_words = labels_append(labels, part.label_words, STATE_LABEL, state);
        part.labels = labels;
    }
    batch_add_sample(thread, &part);
}

void states_report(struct state_balance *balance, struct thread *thread,
                   const struct batch_sample *sample, int64_t queued_ns, const char *state)
{
    struct batch_sample queued = *sample, rest = *sample;
    queued.amount = queued_ns;
    queued.count = 0;
    if (queued_ns > 0) {
        balance->sample_parts += queued_ns * SAMPLE_PARTS / sample->amount * sample->count;
        queued.count = (uint32_t)(balance->sample_parts / SAMPLE_PARTS);
        balance->sample_parts %= SAMPLE_PARTS;
    }
    rest.amount -= queued.amount;
    rest.count -= queued.count;
    report_part(thread, queued, STATE_QUEUED);
    report_part(thread, rest, state);
}
