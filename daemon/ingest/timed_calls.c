/* Finds the totals that a timed function's calls belong to. */
#include "daemon/ingest/timed_calls.h"

#include "common/durations.h"

static const struct mapped_module *find_key(struct run *run, const struct module_map *modules,
                                            uint64_t address, struct call_total_key *key)
{
    uint32_t id = WIRE_ADDRESS_MODULE(address);
    const struct mapped_module *module = TABLE_FIND(&modules->modules, &id);
    if (!module || run_name_counter(run) == NO_ID)
        return NULL;
    *key = (struct call_total_key){module->file, WIRE_ADDRESS_OFFSET(address), run->name_counter};
    return module;
}

void timed_calls_add(struct run *run, const struct module_map *modules, struct reader parts)
{
    for (struct frame part; frame_next(&parts, &part);) {
        struct wire_sample sample;
        struct call_total_key key;
        frame_structure(&part, &sample, sizeof sample);
        const uint64_t *head = reader_take(&part.tail, 2 * sizeof *head);
        if (part.type == WIRE_AMOUNT && sample.metric == METRIC_LATENCY && head &&
            head[1] < WIRE_NUMBER(DURATION_BUCKETS) && find_key(run, modules, head[0], &key))
            call_totals_add(&run->owner->call_totals, key, wire_sample_count(&sample),
                            sample.amount);
    }
}

void timed_calls_name(struct run *run, const struct module_map *modules, uint64_t address,
                      const char *name)
{
    struct call_total_key key;
    const struct mapped_module *module = find_key(run, modules, address, &key);
    if (module)
        call_totals_name(&run->owner->call_totals, key, name, module->path);
}
