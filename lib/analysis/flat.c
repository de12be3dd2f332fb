/* The answers flat and graph: every function, and every arc between two of them. */
#include "lib/analysis/answers.h"
#include "lib/analysis/by_module.h"
#include "lib/analysis/call_graph.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/outline.h"
#include "lib/analysis/select/gaps.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/symbols/names/names.h"

/* In the order of FLAT_SORTS and FLAT_GROUPINGS. */
enum { SORT_SELF, SORT_TOTAL, SORT_CALLS };
enum { BY_FUNCTION, BY_MODULE };

struct ranked {
    const struct call_row *row;
    const char *name;
    uint32_t function;
    uint64_t figure; /* the one to sort by */
};

struct ranking {
    ARRAY(struct ranked) order;
    unsigned sort;
    unsigned grouping;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->figure != b->figure)
        return amounts_order(b->figure, a->figure);
    if (a->row->self != b->row->self)
        return amounts_order(b->row->self, a->row->self);
    if (a->row->total != b->row->total)
        return amounts_order(b->row->total, a->row->total);
    if (a->row->calls != b->row->calls)
        return COMPARE(b->row->calls, a->row->calls);
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : COMPARE(a->function, b->function);
}

static bool rank_functions(struct ranking *ranking, const struct profile *profile,
                           const struct call_graph *graph)
{
    for (uint32_t id = 0; id < graph->rows.count; id++) {
        const struct call_row *row = &graph->rows.items[id];
        const char *name = profile_function_name(profile, id);
        struct ranked ranked = {row, ranking->grouping == BY_MODULE ? basename(name) : name, id, 0};
        if (ranking->sort != SORT_SELF)
            ranked.figure =
                ranking->sort == SORT_TOTAL ? row->total : row->calls + row->recursive_calls;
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
    json_t *function = json_pack("{so so so so so so so}",
        "name", text_to_json(ranked->name),
        "module", json_profile_text(profile, module),
        unit->self_field, json_amount(unit, row->self),
        unit->total_field, json_amount(unit, row->total),
        "calls", json_count_or_null(row->calls, row->counted),
        "recursive_calls", json_count_or_null(row->recursive_calls, row->counted),
        "counted_share", row->counted ? json_real(share) : json_null());
    /* clang-format on */
    return json_with_heap_error(function, "self_error_bytes", profile, row->self_samples);
}

static json_t *flat_json(const struct profile *profile, const struct ranking *ranking,
                         struct error *error)
{
    json_t *functions = json_array();
    ARRAY_EACH (ranked, &ranking->order)
        json_list_add(&functions, function_json(profile, ranked));
    return json_answer_with(answer_summary(profile), "functions", functions, error);
}

static json_t *rows_answer(const struct profile *profile, struct ranking *ranking,
                           struct error *error)
{
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    if (!call_graph_build_rows(&graph, profile) || !rank_functions(ranking, profile, &graph))
        return json_no_memory(error);
    return flat_json(profile, ranking, error);
}

json_t *answer_flat(const struct profile *profile, const json_t *request, struct error *error)
{
    AUTO_ARRAY struct ranking ranking = {0};
    if (!field_read_choice(request, "sort", FLAT_SORTS, &ranking.sort, error) ||
        !field_read_choice(request, "by", FLAT_GROUPINGS, &ranking.grouping, error))
        return NULL;
    if (ranking.grouping == BY_FUNCTION)
        return rows_answer(profile, &ranking, error);
    CLEANUP(by_module_free) struct profile grouped;
    if (!by_module_build(&grouped, profile))
        return json_no_memory(error);
    json_t *answer = answer_without_notes_on_names(rows_answer(&grouped, &ranking, error));
    return json_answer_with(answer, "by", json_string("module"), error);
}

static int compare_edges(const void *left, const void *right)
{
    const struct call_edge *a = left, *b = right;
    if (a->total != b->total)
        return amounts_order(b->total, a->total);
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

/* Leaves the functions that match, their arcs, and the functions at the far ends of those. The
 * edges' table is then good only for reading in order. */
static bool keep_relatives(struct call_graph *graph, const struct profile *profile,
                           const char *glob, bool *matches, struct error *error)
{
    bool any = false;
    for (uint32_t id = 0; id < graph->rows.count; id++) {
        struct call_row *row = &graph->rows.items[id];
        row->used = matches[id] =
            row->used && name_matches(glob, profile_function_name(profile, id));
        any |= matches[id];
    }
    size_t kept = 0;
    ARRAY_EACH (edge, &graph->edges) {
        if (!matches[edge->key.caller] && !matches[edge->key.callee])
            continue;
        graph->rows.items[edge->key.caller].used = graph->rows.items[edge->key.callee].used = true;
        graph->edges.items[kept++] = *edge;
    }
    graph->edges.count = kept;
    return any || error_set(error, ERROR_NOT_FOUND, NO_SUCH_FUNCTION, glob, glob);
}

static json_t *matches_json(const struct ranking *ranking, const bool *matches)
{
    json_t *positions = json_array();
    for (size_t rank = 0; rank < ranking->order.count; rank++)
        if (matches[ranking->order.items[rank].function])
            json_list_add(&positions, json_count(rank));
    return positions;
}

static json_t *graph_json(const struct profile *profile, const char *glob, struct error *error)
{
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    AUTO_ARRAY struct ranking ranking = {0};
    AUTO_FREE bool *matches = calloc(profile->functions.count + 1, sizeof *matches);
    if (!matches || !call_graph_build(&graph, profile))
        return json_no_memory(error);
    if (glob && !keep_relatives(&graph, profile, glob, matches, error))
        return NULL;
    if (!rank_functions(&ranking, profile, &graph))
        return json_no_memory(error);
    json_t *answer = flat_json(profile, &ranking, error);
    if (answer && glob)
        answer = json_answer_with(answer, "matches", matches_json(&ranking, matches), error);
    if (!answer)
        return NULL;
    json_t *arcs =
        arcs_json(profile_unit(profile), &graph, &ranking, json_object_get(answer, "functions"));
    return json_answer_with(answer, "arcs", arcs, error);
}

json_t *answer_graph(const struct profile *profile, const json_t *request, struct error *error)
{
    const char *glob = NULL;
    bool wants_tree = false;
    AUTO_TABLE struct outline outline = {0};
    if (!field_read_text(request, "function", &glob, error) ||
        !field_read_flag(request, "tree", &wants_tree, error) ||
        (wants_tree && !outline_build(&outline, profile, request, error)))
        return NULL;
    json_t *answer = graph_json(profile, glob, error);
    if (!answer || !wants_tree)
        return answer;
    return json_answer_with(answer, "tree", outline_json(&outline, profile), error);
}
