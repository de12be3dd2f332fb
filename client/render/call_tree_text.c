/* Lays out the tree of stacks, without recursing. */
#include "client/render/call_graph_text.h"
#include "lib/analysis/answers.h"

enum {
    INDENT = 2,
    RESERVED_WIDTH = 60, /* for the figures and a name, however deep the tree */
    LEAST_LEVELS = 4,
    MOST_LEVELS = 100,
};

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
                     const struct buffer *guides, size_t levels, const struct outline *outline)
{
    const struct unit *unit = profile_unit(profile);
    AUTO_BUFFER struct buffer prefix = {0};
    add_indentation(&prefix, guides, levels);
    if (branch->recursive)
        buffer_add(&prefix, "*");
    grid->texts.failed |= prefix.failed;
    grid_add_percent(grid, (double)branch->total,
                     whole_of(profile_metric(profile), (double)outline->total));
    grid_add_amount(grid, unit, amount_in(unit, branch->total));
    if (outline->inverted && branch->key.parent != NO_ID)
        grid_skip(grid, 1);
    else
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
        add_line(&grid, profile, &branches[current], &guides, levels, outline);
        recursive |= branches[current].recursive;
        deep |= guides.size > levels;
    }
    page->text.failed |= guides.failed;
    if (outline->inverted)
        page_say(page, "", "Under each function are its callers.");
    if (recursive)
        page_say(page, "",
                 "A function marked * calls itself, and has one line for all of those calls.");
    if (deep)
        page_say(page, "", "A line marked +N is indented by N more levels than it shows.");
    buffer_add(&page->text, outline->inverted || recursive || deep ? "\n" : "");
    page_add_grid(page, &grid, lines > page->limit ? lines - page->limit : 0, "lines");
}

void lay_out_call_tree(struct page *page, const struct profile *profile,
                       const struct outline *outline)
{
    json_auto_t *summary = answer_summary(profile);
    if (!summary) {
        page->text.failed = true;
        return;
    }
    page_add_summary(page, summary);
    if (outline->branches.count)
        add_branches(page, profile, outline);
    else
        page_say(page, "", "Nothing was sampled.");
    if (outline->pruned) {
        buffer_add(&page->text, "\n");
        page_say(page, "",
                 "Left out are %zu lines with under %g%% each: --min-percent 0 shows all.",
                 outline->pruned, outline->min_percent);
    }
    page_add_notes(page, summary);
}
