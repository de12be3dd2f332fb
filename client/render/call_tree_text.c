/* Lays out the tree of stacks from the top down, without recursing. */
#include "client/render/call_graph_text.h"
#include "lib/analysis/answers.h"
#include "lib/analysis/call_graph.h"
#include "lib/base/cleanup.h"

enum {
    INDENT = 2,
    RESERVED_WIDTH = 60, /* for the figures and a name, however deep the tree */
    LEAST_LEVELS = 4,
    MOST_LEVELS = 100,
};

/* One line. A function that calls itself directly stays on its line. */
struct branch {
    struct call_node_key key;
    uint64_t self;
    uint64_t total;
    bool recursive;
    uint32_t first_child; /* this and the next are ids plus one, in order of time */
    uint32_t next_sibling;
};

struct outline {
    TABLE(struct branch) branches;
    uint32_t first_root;
    uint64_t total;
    size_t pruned;
};

static bool fold_recursion(struct outline *outline, const struct call_tree *tree)
{
    AUTO_FREE uint32_t *branch_of = calloc(tree->nodes.count + 1, sizeof *branch_of);
    if (!branch_of)
        return false;
    for (size_t id = 0; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        struct call_node_key key = node->key;
        bool repeats =
            key.parent != NO_ID && tree->nodes.items[key.parent].key.function == key.function;
        if (key.parent != NO_ID)
            key.parent = branch_of[key.parent];
        struct branch *branch =
            repeats ? &outline->branches.items[key.parent] : TABLE_INTERN(&outline->branches, &key);
        if (!branch)
            return false;
        branch->self += node->self;
        branch->total += repeats ? 0 : node->total;
        branch->recursive |= repeats;
        branch_of[id] = TABLE_ID(&outline->branches, branch);
    }
    outline->total = tree->total;
    return true;
}

static int compare_least_first(const void *left, const void *right)
{
    const struct branch *a = *(struct branch *const *)left, *b = *(struct branch *const *)right;
    return a->total != b->total ? COMPARE(a->total, b->total) : COMPARE(b, a);
}

static bool link_branches(struct outline *outline, double min_percent)
{
    AUTO_ARRAY ARRAY(struct branch *) kept = {0};
    ARRAY_EACH (branch, &outline->branches) {
        if ((double)branch->total * 100 < min_percent * (double)outline->total)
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

/* `guides` has a mark for each level above a line. Indentation starts again after every `levels`
 * of them, behind the number of those that it no longer shows. */
static void add_indentation(struct buffer *out, const struct buffer *guides, size_t levels)
{
    size_t depth = guides->size, hidden = depth ? (depth - 1) / levels * levels : 0;
    if (hidden)
        buffer_printf(out, "+%zu ", hidden);
    for (size_t level = hidden; level < depth; level++) {
        bool is_own = level + 1 == depth;
        if (guides->data[level] == '|')
            buffer_add(out, is_own ? "|-" : "| ");
        else
            buffer_add(out, is_own ? "`-" : "  ");
    }
}

static void add_line(struct grid *grid, const struct profile *profile, const struct branch *branch,
                     const struct buffer *guides, size_t levels, uint64_t whole)
{
    const struct unit *unit = profile_unit(profile);
    AUTO_BUFFER struct buffer prefix = {0};
    add_indentation(&prefix, guides, levels);
    if (branch->recursive)
        buffer_add(&prefix, "*");
    grid->texts.failed |= prefix.failed;
    grid_add_percent(grid, (double)branch->total, (double)whole);
    grid_add_amount(grid, unit, amount_in(unit, branch->total));
    grid_add_amount(grid, unit, amount_in(unit, branch->self));
    grid_add_function(grid, buffer_text(&prefix),
                      profile_function_name(profile, branch->key.function));
}

static size_t levels_that_fit(size_t width)
{
    size_t levels = width > RESERVED_WIDTH ? (width - RESERVED_WIDTH) / INDENT : 0;
    return levels < LEAST_LEVELS ? LEAST_LEVELS : levels > MOST_LEVELS ? MOST_LEVELS : levels;
}

static void add_branches(struct page *page, const struct profile *profile,
                         const struct outline *outline)
{
    const struct unit *unit = profile_unit(profile);
    const struct grid_column columns[] = {
        {"%", "total", GRID_NUMBER, 0},
        {"total", unit->name, GRID_NUMBER, 0},
        {"self", unit->name, GRID_NUMBER, 0},
        {NULL, "name", GRID_ELASTIC, 0},
    };
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    AUTO_BUFFER struct buffer guides = {0};
    size_t lines = 0, levels = levels_that_fit(page->width);
    bool recursive = false, deep = false;
    const struct branch *branches = outline->branches.items;
    for (uint32_t current = NO_ID, next = outline->first_root; next || current != NO_ID;) {
        if (!next) {
            next = branches[current].next_sibling;
            current = branches[current].key.parent;
            buffer_truncate(&guides, guides.size - (current != NO_ID));
            continue;
        }
        if (current != NO_ID)
            buffer_add(&guides, branches[next - 1].next_sibling ? "|" : " ");
        current = next - 1;
        next = branches[current].first_child;
        if (lines++ >= page->limit)
            continue;
        add_line(&grid, profile, &branches[current], &guides, levels, outline->total);
        recursive |= branches[current].recursive;
        deep |= guides.size > levels;
    }
    page->text.failed |= guides.failed;
    if (recursive)
        page_say(page, "",
                 "A function marked * calls itself, and has one line for all of those calls.");
    if (deep)
        page_say(page, "", "A line marked +N is indented by N more levels than it shows.");
    buffer_add(&page->text, recursive || deep ? "\n" : "");
    page_add_grid(page, &grid, lines > page->limit ? lines - page->limit : 0, "lines");
}

void lay_out_call_tree(struct page *page, const struct profile *profile, double min_percent)
{
    json_auto_t *summary = answer_summary(profile);
    AUTO_CALL_TREE struct call_tree tree = {0};
    AUTO_TABLE struct outline outline = {0};
    if (!summary || !call_tree_build(&tree, profile) || !fold_recursion(&outline, &tree) ||
        !link_branches(&outline, min_percent)) {
        page->text.failed = true;
        return;
    }
    page_add_summary(page, summary);
    if (tree.nodes.count)
        add_branches(page, profile, &outline);
    else
        page_say(page, "", "No time was sampled.");
    if (outline.pruned) {
        buffer_add(&page->text, "\n");
        page_say(page, "",
                 "Left out are %zu lines with under %g%% each: --min-percent 0 shows all.",
                 outline.pruned, min_percent);
    }
    page_add_notes(page, summary);
}
