/* Writes a profile as the page's JSON. The long lists are flat, to be small and quick to parse:
 *
 *     functions  [name, module, calls or null, recursive calls, share counted], ...
 *     nodes      distance back to the parent or 0 for a root, function, ...
 *     amounts    node, thread, amount in the metric's unit, ...
 *     arcs       caller, callee, calls, ...
 *
 * A module or a thread of -1 is none. */
#include <inttypes.h>

#include "common/own_labels.h"
#include "lib/analysis/call_graph.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/flame/flame.h"

enum { MAX_SUGGESTIONS = 200 };

struct node_time {
    struct node_time_key {
        uint32_t node;
        uint32_t thread;
    } key;
    uint64_t amount;
};

/* The page shows names as the terminal reports do, so that none can hide or reorder its text. */
static void add_text(struct buffer *out, const struct profile *profile, uint32_t string)
{
    AUTO_BUFFER struct buffer safe = {0};
    text_add_safe(&safe, profile_text(profile, string));
    text_add_json(out, buffer_text(&safe));
    out->failed |= safe.failed;
}

/* Items are written with a comma after each. */
static void end_list(struct buffer *out)
{
    if (out->size && out->data[out->size - 1] == ',')
        buffer_truncate(out, out->size - 1);
    buffer_add(out, "]");
}

static int64_t id_or_none(uint32_t id)
{
    return id == NO_ID ? -1 : (int64_t)id;
}

static void add_summary(struct buffer *out, const struct profile *profile, uint64_t samples)
{
    buffer_add(out, "\"name\":");
    add_text(out, profile, profile->name);
    buffer_printf(out, ",\"metric\":\"%s\",\"from_ns\":%" PRId64 ",\"to_ns\":%" PRId64,
                  profile_metric(profile)->name, profile->from_ns, profile->to_ns);
    buffer_printf(out,
                  ",\"samples\":%" PRIu64 ",\"lost_samples\":%" PRIu64 ",\"lost_calls\":%" PRIu64,
                  samples, profile->lost_samples, profile->lost_calls);
    buffer_printf(out, ",\"least_share_for_time_per_call\":%g", LEAST_SHARE_FOR_TIME_PER_CALL);
    buffer_add(out, ",\"notes\":[");
    ARRAY_EACH (note, &profile->notes) {
        add_text(out, profile, *note);
        buffer_add(out, ",");
    }
    end_list(out);
}

static void add_modules(struct buffer *out, const struct profile *profile)
{
    buffer_add(out, ",\n\"modules\":[");
    ARRAY_EACH (module, &profile->modules) {
        buffer_add(out, "{\"path\":");
        add_text(out, profile, module->path);
        buffer_printf(out, ",\"executable\":%s},", module->executable ? "true" : "false");
    }
    end_list(out);
}

static void add_threads(struct buffer *out, const struct profile *profile)
{
    buffer_add(out, ",\n\"threads\":[");
    ARRAY_EACH (thread, &profile->threads) {
        buffer_add(out, "{\"name\":");
        add_text(out, profile, thread->name);
        buffer_printf(out, ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 "},", thread->pid, thread->tid);
    }
    end_list(out);
}

/* Texts for the page to suggest as filters. They are not made safe, since it sends them back. */
struct suggestions {
    TABLE(struct { struct profile_label key; }) seen;
};

/* Adds KEY=VALUE, or the value alone if the key is 0. */
static void suggest(struct buffer *out, const struct profile *profile,
                    struct suggestions *suggestions, struct profile_label label)
{
    if (suggestions->seen.count >= MAX_SUGGESTIONS || TABLE_FIND(&suggestions->seen, &label))
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s%s%s", profile_text(profile, label.key), label.key ? "=" : "",
                  profile_text(profile, label.value));
    text_add_json(out, buffer_text(&text));
    buffer_add(out, ",");
    out->failed |= text.failed || !TABLE_INTERN(&suggestions->seen, &label);
}

static void add_labels(struct buffer *out, const struct profile *profile)
{
    AUTO_TABLE struct suggestions suggestions = {0};
    buffer_add(out, ",\n\"labels\":[");
    for (uint32_t set = 0; set < profile->label_sets.entries.count; set++) {
        size_t count;
        const struct profile_label *labels = profile_labels(profile, set, &count);
        for (size_t i = 0; i < count; i++)
            if (profile_text(profile, labels[i].key)[0] != '[') /* the agent's own */
                suggest(out, profile, &suggestions, labels[i]);
    }
    end_list(out);
}

static void add_process_titles(struct buffer *out, const struct profile *profile)
{
    AUTO_TABLE struct suggestions suggestions = {0};
    buffer_add(out, ",\n\"processes\":[");
    for (uint32_t set = 0; set < profile->label_sets.entries.count; set++) {
        uint32_t title = profile_label_value(profile, set, TITLE_LABEL);
        if (title)
            suggest(out, profile, &suggestions, (struct profile_label){.value = title});
    }
    end_list(out);
}

/* Lists the functions in use, and gives each its position in that list. */
static void add_functions(struct buffer *out, const struct profile *profile,
                          const struct call_graph *graph, uint32_t *positions)
{
    buffer_add(out, ",\n\"functions\":[");
    for (uint32_t id = 0, position = 0; id < graph->rows.count; id++) {
        const struct call_row *row = &graph->rows.items[id];
        if (!row->used)
            continue;
        positions[id] = position++;
        buffer_add(out, "[");
        add_text(out, profile, profile->functions.items[id].key.name);
        buffer_printf(out, ",%" PRId64, id_or_none(profile->functions.items[id].module));
        if (row->counted)
            buffer_printf(out, ",%" PRIu64 ",%" PRIu64 ",%g],", row->calls, row->recursive_calls,
                          profile_function_counted_share(profile, id));
        else
            buffer_add(out, ",null,0,1],");
    }
    end_list(out);
}

/* The page works out an arc's amount from the nodes. */
static void add_arcs(struct buffer *out, const struct call_graph *graph, const uint32_t *positions)
{
    buffer_add(out, ",\n\"arcs\":[");
    ARRAY_EACH (edge, &graph->edges)
        if (edge->counted)
            buffer_printf(out, "%" PRIu32 ",%" PRIu32 ",%" PRIu64 ",", positions[edge->key.caller],
                          positions[edge->key.callee], edge->calls);
    end_list(out);
}

static void add_nodes(struct buffer *out, const struct call_tree *tree, const uint32_t *positions)
{
    buffer_add(out, ",\n\"nodes\":[");
    for (uint32_t id = 0; id < tree->nodes.count; id++) {
        struct call_node_key key = tree->nodes.items[id].key;
        buffer_printf(out, "%" PRIu32 ",%" PRIu32 ",", key.parent == NO_ID ? 0 : id - key.parent,
                      positions[key.function]);
    }
    end_list(out);
}

static bool add_times(struct buffer *out, const struct profile *profile,
                      const struct call_tree *tree)
{
    AUTO_TABLE TABLE(struct node_time) times = {0};
    ARRAY_EACH (sample, &profile->samples) {
        if (sample->key.metric != profile->metric || !sample->amount)
            continue;
        struct node_time_key key = {tree->node_of_stack.items[sample->key.stack],
                                    sample->key.thread};
        struct node_time *time = TABLE_INTERN(&times, &key);
        if (!time)
            return false;
        time->amount += sample->amount;
    }
    buffer_add(out, ",\n\"amounts\":[");
    ARRAY_EACH (time, &times)
        buffer_printf(out, "%" PRIu32 ",%" PRId64 ",%" PRId64 ",", time->key.node,
                      id_or_none(time->key.thread), (int64_t)time->amount);
    end_list(out);
    return true;
}

bool flame_write_data(struct buffer *out, const struct profile *profile)
{
    AUTO_CALL_TREE struct call_tree tree = {0};
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    AUTO_FREE uint32_t *positions = calloc(profile->functions.count + 1, sizeof *positions);
    if (!positions || !call_tree_build(&tree, profile) ||
        !(profile->arcs.count ? call_graph_build : call_graph_build_rows)(&graph, profile))
        return false;

    buffer_add(out, "{");
    add_summary(out, profile, tree.samples);
    add_modules(out, profile);
    add_threads(out, profile);
    add_labels(out, profile);
    add_process_titles(out, profile);
    add_functions(out, profile, &graph, positions);
    add_arcs(out, &graph, positions);
    add_nodes(out, &tree, positions);
    if (!add_times(out, profile, &tree))
        return false;
    buffer_add(out, "}");
    return !out->failed;
}
