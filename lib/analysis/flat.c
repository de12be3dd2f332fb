/* The answers flat and graph: every function, and every arc between two of them. */
#include "lib/analysis/answers.h"
#include "lib/analysis/call_graph.h"
#include "lib/analysis/json_values.h"
#include "lib/base/cleanup.h"

struct ranked {
    const struct call_row *row;
    const char *name;
    uint32_t function;
};

struct ranking {
    ARRAY(struct ranked) order;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->row->self != b->row->self)
        return COMPARE(b->row->self, a->row->self);
    if (a->row->total != b->row->total)
        return COMPARE(b->row->total, a->row->total);
    if (a->row->calls != b->row->calls)
        return COMPARE(b->row->calls, a->row->calls);
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : COMPARE(a->function, b->function);
}

static bool rank_functions(struct ranking *ranking, const struct profile *profile,
                           const struct call_graph *graph)
{
    for (uint32_t id = 0; id < graph->rows.count; id++) {
        struct ranked ranked = {&graph->rows.items[id], profile_function_name(profile, id), id};
        if (ranked.row->used && !ARRAY_PUSH(&ranking->order, ranked))
            return false;
    }
    ARRAY_SORT(&ranking->order, compare_ranked);
    return true;
}

static json_t *function_json(const struct profile *profile, const struct ranked *ranked)
{
    const struct unit *unit = profile_unit(profile);
    const struct call_row *row = ranked->row;
    uint32_t module = profile->functions.items[ranked->function].key.module_path;
    double share = profile_function_counted_share(profile, ranked->function);
    /* clang-format off */
    return json_pack("{so so so so so so so}",
        "name", text_to_json(ranked->name),
        "module", json_profile_text(profile, module),
        unit->self_field, json_amount(unit, row->self),
        unit->total_field, json_amount(unit, row->total),
        "calls", json_count_or_null(row->calls, row->counted),
        "recursive_calls", json_count_or_null(row->recursive_calls, row->counted),
        "counted_share", row->counted ? json_real(share) : json_null());
    /* clang-format on */
}

static json_t *flat_json(const struct profile *profile, const struct ranking *ranking,
                         struct error *error)
{
    json_t *functions = json_array();
    ARRAY_EACH (ranked, &ranking->order)
        json_list_add(&functions, function_json(profile, ranked));
    return json_answer_with(answer_summary(profile), "functions", functions, error);
}

json_t *answer_flat(const struct profile *profile, const json_t *request, struct error *error)
{
    (void)request;
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    AUTO_ARRAY struct ranking ranking = {0};
    if (!call_graph_build_rows(&graph, profile) || !rank_functions(&ranking, profile, &graph))
        return json_no_memory(error);
    return flat_json(profile, &ranking, error);
}

static int compare_edges(const void *left, const void *right)
{
    const struct call_edge *a = left, *b = right;
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    if (a->calls != b->calls)
        return COMPARE(b->calls, a->calls);
    return a->key.caller != b->key.caller ? COMPARE(a->key.caller, b->key.caller)
                                          : COMPARE(a->key.callee, b->key.callee);
}

/* The edge's ends are positions in `functions`. */
static json_t *arc_json(const struct unit *unit, const struct call_edge *edge,
                        const json_t *functions)
{
    /* clang-format off */
    return json_pack("{sO sO so so so sI sI}",
        "caller", json_object_get(json_array_get(functions, edge->key.caller), "name"),
        "callee", json_object_get(json_array_get(functions, edge->key.callee), "name"),
        "calls", json_count_or_null(edge->calls, edge->counted),
        unit->name, json_amount(unit, edge->total),
        unit->self_field, json_amount(unit, edge->self),
        "caller_index", (json_int_t)edge->key.caller,
        "callee_index", (json_int_t)edge->key.callee);
    /* clang-format on */
}

/* Renumbers and sorts the edges, which leaves their table good only for freeing. */
static json_t *arcs_json(const struct unit *unit, struct call_graph *graph,
                         const struct ranking *ranking, const json_t *functions)
{
    AUTO_FREE uint32_t *rank_of = calloc(graph->rows.count + 1, sizeof *rank_of);
    if (!rank_of)
        return NULL;
    for (uint32_t rank = 0; rank < ranking->order.count; rank++)
        rank_of[ranking->order.items[rank].function] = rank;
    ARRAY_EACH (edge, &graph->edges)
        edge->key = (struct call_edge_key){rank_of[edge->key.caller], rank_of[edge->key.callee]};
    ARRAY_SORT(&graph->edges, compare_edges);

    json_t *arcs = json_array();
    ARRAY_EACH (edge, &graph->edges)
        json_list_add(&arcs, arc_json(unit, edge, functions));
    return arcs;
}

json_t *answer_graph(const struct profile *profile, const json_t *request, struct error *error)
{
    (void)request;
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    AUTO_ARRAY struct ranking ranking = {0};
    if (!call_graph_build(&graph, profile) || !rank_functions(&ranking, profile, &graph))
        return json_no_memory(error);
    json_t *answer = flat_json(profile, &ranking, error);
    if (!answer)
        return NULL;
    json_t *arcs =
        arcs_json(profile_unit(profile), &graph, &ranking, json_object_get(answer, "functions"));
    return json_answer_with(answer, "arcs", arcs, error);
}
