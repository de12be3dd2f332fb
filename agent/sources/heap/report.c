/* Turns sites into samples. Runs in the sender. */
#include "agent/sources/heap/report.h"

#include <stdatomic.h>

#include "agent/batch/batch.h"
#include "agent/record/stack.h"
#include "agent/sources/heap/allocators.h"
#include "agent/sources/heap/estimate.h"
#include "agent/sources/heap/sampling.h"

static bool batch_is_full;

/* The leaf is to be the function that asked the allocator. */
static void translate(struct site *site)
{
    uint64_t *addresses = site->words + site->label_words;
    size_t skipped = 0;
    while (skipped + 1 < site->depth &&
           (stack_is_hook_code(addresses[skipped]) || allocators_have_code_at(addresses[skipped])))
        skipped++;
    bytes_copy(addresses, addresses + skipped, (site->depth - skipped) * sizeof *addresses);
    site->depth = (uint16_t)stack_translate(addresses, site->depth - skipped, site->whole);
    site->is_translated = true;

    static uint64_t random;
    random ^= site->hash;
    site->rounding = estimate_random(&random) % OBJECT_PARTS;
    site->allocated.object_parts += site->rounding;
    site->wire_thread = batch_add_thread(sampling_thread_of(site), 0, 0);
}

static void add_sample(const struct site *site, uint32_t thread, enum metric_id metric,
                       int64_t amount, int64_t samples)
{
    struct batch_sample sample = {.metric = metric,
                                  .amount = amount,
                                  .count = (uint64_t)samples,
                                  .labels = site->words,
                                  .label_words = site->label_words,
                                  .addresses = site->words + site->label_words,
                                  .depth = site->depth};
    if (amount || samples)
        batch_add_sample_as(thread, &sample);
}

static void report_allocated(struct site *site)
{
    int64_t samples = atomic_exchange(&site->allocated.samples, 0);
    int64_t bytes = atomic_exchange(&site->allocated.bytes, 0);
    int64_t objects = site->allocated.object_parts / OBJECT_PARTS;
    site->allocated.object_parts -= objects * OBJECT_PARTS;
    if (!samples && !bytes && !objects)
        return;
    uint32_t thread = batch_add_thread(sampling_thread_of(site), 0, 0);
    add_sample(site, thread, METRIC_ALLOC, bytes, samples);
    add_sample(site, thread, METRIC_ALLOC_OBJECTS, objects, samples);
}

static int64_t held_objects(const struct site *site)
{
    return (site->held.object_parts + site->rounding) / OBJECT_PARTS;
}

static void report_change(struct site *site)
{
    int64_t samples = atomic_exchange(&site->change.samples, 0);
    int64_t bytes = atomic_exchange(&site->change.bytes, 0), objects_before = held_objects(site);
    site->held.object_parts += atomic_exchange(&site->change.object_parts, 0);
    site->held.bytes += bytes;
    site->held.samples += samples;
    add_sample(site, site->wire_thread, METRIC_HEAP, bytes, samples);
    add_sample(site, site->wire_thread, METRIC_HEAP_OBJECTS, held_objects(site) - objects_before,
               samples);
}

/* A change that is lost would spoil every later level, so without room it waits in its site. */
static void report_site(struct site *site)
{
    if (site->origin.watch != sampling_watch)
        return;
    /* A record that is newer than this harvest may yet take the place, and the id, of another. */
    const struct thread *thread = sampling_thread_of(site);
    if (thread && !thread->account.seen) {
        site_mark_changed(site);
        return;
    }
    if (!site->is_translated)
        translate(site);
    batch_is_full = batch_is_full || !batch_make_room();
    if (batch_is_full) {
        site_mark_changed(site);
        return;
    }
    report_allocated(site);
    report_change(site);
}

void report_changes(void)
{
    batch_is_full = false;
    sites_visit_changed(report_site);
}

/* It is reported as a change, so that it can wait like any other. */
static void mark_unreported(struct site *site)
{
    if (!site->held.samples && !site->held.bytes && !site->held.object_parts)
        return;
    site->change.bytes += atomic_exchange(&site->held.bytes, 0);
    site->change.object_parts += atomic_exchange(&site->held.object_parts, 0);
    site->change.samples += atomic_exchange(&site->held.samples, 0);
    site_mark_changed(site);
}

void report_holdings(void)
{
    sites_visit_known(mark_unreported);
    report_changes();
}
