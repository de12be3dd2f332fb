/* Folds a call tree into branches, and puts those in order. */
#include "lib/analysis/outline.h"

#include "lib/analysis/json_values.h"
#include "lib/analysis/select/selection.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/symbols/names/names.h"

#define DEFAULT_MIN_PERCENT 0.5

/* The branch for a function below another, or that one itself if the function is the same. */
static struct branch *branch_below(struct outline *outline, uint32_t parent, uint32_t function,
                                   uint64_t total)
{
    if (parent != NO_ID && outline->branches.items[parent].key.function == function) {
        outline->branches.items[parent].recursive = true;
        return &outline->branches.items[parent];
    }
    struct branch *branch =
        TABLE_INTERN(&outline->branches, &((struct call_node_key){parent, function}));
    if (branch)
        branch->total += total;
    return branch;
}

/* In both, `starts` is by function, and NULL means that the whole of each stack is wanted. */
static bool add_downwards(struct outline *outline, const struct call_tree *tree, const bool *starts)
{
    AUTO_FREE uint32_t *branch_of = calloc(tree->nodes.count + 1, sizeof *branch_of);
    if (!branch_of)
        return false;
    for (size_t id = 0; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        uint32_t parent = node->key.parent == NO_ID ? NO_ID : branch_of[node->key.parent];
        branch_of[id] = NO_ID;
        if (parent == NO_ID && starts && !starts[node->key.function])
            continue;
        struct branch *branch = branch_below(outline, parent, node->key.function, node->total);
        if (!branch)
            return false;
        branch->self += node->self;
        outline->total += node->self;
        branch_of[id] = TABLE_ID(&outline->branches, branch);
    }
    return true;
}

static bool add_upwards(struct outline *outline, const struct call_tree *tree, const bool *starts)
{
    const struct call_node *nodes = tree->nodes.items;
    for (uint32_t leaf = 0; leaf < tree->nodes.count; leaf++) {
        uint64_t amount = nodes[leaf].self;
        uint32_t below = NO_ID;
        for (uint32_t id = leaf; amount && id != NO_ID; id = nodes[id].key.parent) {
            if (below == NO_ID && starts && !starts[nodes[id].key.function])
                continue;
            struct branch *branch = branch_below(outline, below, nodes[id].key.function, amount);
            if (!branch)
                return false;
            branch->self += id == leaf ? amount : 0;
            outline->total += below == NO_ID ? amount : 0;
            below = TABLE_ID(&outline->branches, branch);
        }
    }
    return true;
}

static int compare_least_first(const void *left, const void *right)
{
    const struct branch *a = *(struct branch *const *)left, *b = *(struct branch *const *)right;
    return a->total != b->total ? amounts_order(a->total, b->total) : COMPARE(b, a);
}

static bool is_pruned(const struct outline *outline, const struct branch *branch)
{
    return (double)branch->weight * 100 < outline->min_percent * (double)outline->weight;
}

/* Growth below a branch may cancel out, and must not be pruned with it. */
static void weigh_branches(struct outline *outline)
{
    for (size_t id = outline->branches.count; id--;) {
        struct branch *branch = &outline->branches.items[id];
        uint32_t parent = branch->key.parent;
        branch->weight = amounts_merged(MERGE_MAXIMUM, branch->weight, amount_size(branch->total));
        *(parent == NO_ID ? &outline->weight : &outline->branches.items[parent].weight) +=
            branch->weight;
    }
}

static bool link_branches(struct outline *outline)
{
    weigh_branches(outline);
    AUTO_ARRAY ARRAY(struct branch *) kept = {0};
    ARRAY_EACH (branch, &outline->branches) {
        if (is_pruned(outline, branch))
            outline->pruned++;
        else if (!ARRAY_PUSH(&kept, branch))
            return false;
    }
    ARRAY_SORT(&kept, compare_least_first);
    ARRAY_EACH (entry, &kept) {
        struct branch *branch = *entry;
        uint32_t parent = branch->key.parent;
        uint32_t *first =
            parent == NO_ID ? &outline->first_root : &outline->branches.items[parent].first_child;
        branch->next_sibling = *first;
        *first = TABLE_ID(&outline->branches, branch) + 1;
    }
    return true;
}

static bool add_branches(struct outline *outline, const struct profile *profile,
                         const struct selection_texts *globs)
{
    AUTO_CALL_TREE struct call_tree tree = {0};
    AUTO_FREE bool *starts = calloc(profile->functions.count + 1, sizeof *starts);
    if (!starts || !call_tree_build(&tree, profile))
        return false;
    for (size_t i = 0; i < globs->count; i++)
        for (uint32_t id = 0; id < profile->functions.count; id++)
            starts[id] |= name_matches(globs->items[i], profile_function_name(profile, id));
    return (outline->inverted ? add_upwards : add_downwards)(outline, &tree,
                                                             globs->count ? starts : NULL);
}

bool outline_build(struct outline *outline, const struct profile *profile, const json_t *request,
                   struct error *error)
{
    struct selection selection;
    const char *function = NULL;
    if (!selection_from_json(&selection, request, error) ||
        !field_read_text(request, "function", &function, error) ||
        !field_read_flag(request, "invert", &outline->inverted, error))
        return false;
    if (field_is_given(request, "min_percent") && !field_is_number(request, "min_percent"))
        return error_set(error, ERROR_USAGE, "\"min_percent\" must be a number, such as 0.5");
    outline->min_percent = field_is_given(request, "min_percent")
                               ? field_number(request, "min_percent")
                               : DEFAULT_MIN_PERCENT;
    if (function)
        selection.focus = (struct selection_texts){{function}, 1};
    return (add_branches(outline, profile, &selection.focus) && link_branches(outline)) ||
           error_no_memory(error);
}

static json_t *branch_json(const struct profile *profile, const struct branch *branch,
                           uint32_t parent)
{
    const struct unit *unit = profile_unit(profile);
    struct function_key key = profile->functions.items[branch->key.function].key;
    /* clang-format off */
    return json_pack("{so so so so so sb}",
        "name", json_profile_text(profile, key.name),
        "module", json_profile_text(profile, key.module_path),
        "parent", json_count_or_null(parent, parent != NO_ID),
        unit->self_field, json_amount(unit, branch->self),
        unit->total_field, json_amount(unit, branch->total),
        "recursive", branch->recursive);
    /* clang-format on */
}

json_t *outline_json(const struct outline *outline, const struct profile *profile)
{
    AUTO_FREE uint32_t *positions = calloc(outline->branches.count + 1, sizeof *positions);
    json_t *list = positions ? json_array() : NULL;
    for (size_t id = 0; list && id < outline->branches.count; id++) {
        const struct branch *branch = &outline->branches.items[id];
        uint32_t parent = branch->key.parent;
        positions[id] = (uint32_t)json_array_size(list);
        if (!is_pruned(outline, branch))
            json_list_add(
                &list, branch_json(profile, branch, parent == NO_ID ? NO_ID : positions[parent]));
    }
    return list;
}
