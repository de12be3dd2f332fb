/* Keeps copies of samples, merged, and reports them with their calls' durations. Runs in the
 * sender. */
#include "agent/sources/latency/held_samples.h"

#include "agent/base/tally.h"
#include "agent/sources/latency/call_clock.h"
#include "agent/sources/latency/timed_thread.h"
#include "common/durations.h"

enum { MOST_HELD_BYTES = 4 << 20, CROWDED_BYTES = MOST_HELD_BYTES / 2 };

/* How old a call must be to stand at its age. Whoever asks wants to know about a hang. */
static const uint64_t old_ns[] = {
    [HARVEST_ROUTINE] = 10 * (uint64_t)NS_PER_SECOND,
    [HARVEST_ASKED] = NS_PER_SECOND,
    [HARVEST_FINAL] = 0,
};

/* A key is this, the labels and the addresses. Its values are an amount and a count. */
struct __attribute__((may_alias)) held_sample {
    struct thread *thread;
    uint32_t metric;
    uint32_t label_words;
    struct enclosing_calls calls;
    uint64_t steps[MOST_ENCLOSING_CALLS]; /* as markers; 0 until they are known */
};

enum { HEAD_WORDS = sizeof(struct held_sample) / sizeof(uint64_t) };

static struct tally held, spare;

static void hold(struct tally *tally, const uint64_t *key, size_t words, const int64_t values[2])
{
    struct tally_entry *entry = tally_get(tally, key, words, MOST_HELD_BYTES);
    if (!entry) {
        batch_add_note(
            "some samples inside timed calls found no room, so --slower-than lacks them");
        return;
    }
    entry->values[0] += values[0];
    entry->values[1] += values[1];
}

void held_samples_add(struct thread *thread, const struct batch_sample *sample)
{
    static uint64_t key[HEAD_WORDS + MOST_LABEL_WORDS + WIRE_MAX_DEPTH];
    const struct metric *copy = metric_in_calls(&metrics[sample->metric]);
    if (!copy)
        return;
    struct held_sample *head = (struct held_sample *)key;
    bytes_zero(head, sizeof *head);
    head->thread = thread;
    head->metric = metric_id_of(copy);
    head->label_words = (uint32_t)sample->label_words;
    head->calls = sample->enclosing;
    uint64_t *addresses = key + HEAD_WORDS + sample->label_words;
    bytes_copy(key + HEAD_WORDS, sample->labels, sample->label_words * sizeof *key);
    bytes_copy(addresses, sample->addresses, sample->depth * sizeof *key);
    hold(&held, key, (size_t)(addresses - key) + sample->depth,
         (const int64_t[]){sample->amount, (int64_t)sample->count});
}

/* False while the sample must wait. A call that never returned leaves `step` at 0. */
static bool learn_step(struct enclosing_call call, uint64_t old_age_ns, uint64_t *step)
{
    const struct open_call *open = &open_calls[call.entry];
    uint64_t started = open->started, ns;
    bool is_open = started && open->ticket == call.ticket && !(open->marks & CALL_WAS_COUNTED);
    if (!enclosing_call_duration(call.ticket, &ns)) {
        ns = call_clock_between(started, call_clock_now());
        if (!is_open || ns < old_age_ns)
            return !is_open;
    }
    *step = WIRE_NUMBER(duration_step(ns));
    return true;
}

static void report(const struct tally_entry *entry)
{
    const struct held_sample *head = (const struct held_sample *)entry->key;
    uint64_t pairs[2 * MOST_ENCLOSING_CALLS];
    size_t depth = 0;
    for (size_t i = 0; i < MOST_ENCLOSING_CALLS; i++) {
        if (head->steps[i]) {
            pairs[depth++] = timed_function_address(head->calls.each[i].function);
            pairs[depth++] = head->steps[i];
        }
    }
    struct batch_sample sample = {.metric = head->metric,
                                  .amount = entry->values[0],
                                  .count = (uint64_t)entry->values[1],
                                  .labels = entry->key + HEAD_WORDS,
                                  .label_words = head->label_words,
                                  .addresses = entry->key + HEAD_WORDS + head->label_words,
                                  .depth = entry->words - HEAD_WORDS - head->label_words};
    if (depth)
        timed_report(head->thread, pairs, depth, &sample);
}

void held_samples_release(enum harvest_kind kind)
{
    if (!held.count)
        return;
    uint64_t old_age_ns = held.entries.size > CROWDED_BYTES ? 0 : old_ns[kind];
    TALLY_EACH (entry, &held) {
        struct held_sample *head = (struct held_sample *)entry->key;
        bool is_ready = true;
        for (size_t i = 0; i < MOST_ENCLOSING_CALLS && head->calls.each[i].ticket; i++)
            if (!head->steps[i])
                is_ready &=
                    learn_step(head->calls.each[i], head->thread->account.gone ? 0 : old_age_ns,
                               &head->steps[i]);
        if (is_ready)
            report(entry);
        else
            hold(&spare, entry->key, entry->words, entry->values);
    }
    struct tally done = held;
    held = spare;
    spare = done;
    tally_clear(&spare);
}

void held_samples_forget(void)
{
    bytes_zero(&held, sizeof held);
    bytes_zero(&spare, sizeof spare);
}

void held_samples_free(void)
{
    tally_free(&held);
    tally_free(&spare);
}
