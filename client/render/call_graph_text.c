/* Lays out each function with its callers and callees, most total time first. */
#include "client/render/call_graph_text.h"

#include "lib/base/cleanup.h"

/* While the number of functions is limited, so is each one's number of callers and of callees. */
enum { LIMITED_ARCS = 8 };

enum direction { CALLERS, CALLEES, DIRECTIONS };

static const struct {
    const char *own_end;
    const char *far_end;
    const char *arrow;
} directions[DIRECTIONS] = {
    [CALLERS] = {"callee_index", "caller", "  <- "},
    [CALLEES] = {"caller_index", "callee", "  -> "},
};

/* Lists of arcs are linked by their positions plus one, and keep the answer's order. */
struct entry {
    const json_t *function;
    double total;
    size_t rank;
    bool is_asked_for;
    size_t first_arc[DIRECTIONS];
};

struct arc_links {
    size_t next[DIRECTIONS];
};

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->is_asked_for != b->is_asked_for)
        return b->is_asked_for - a->is_asked_for;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->rank, b->rank);
}

static void link_arcs(struct entry *entries, size_t count, const json_t *arcs,
                      struct arc_links *links)
{
    for (size_t arc = json_array_size(arcs); arc-- > 0;) {
        for (int way = 0; way < DIRECTIONS; way++) {
            size_t end = (size_t)field_integer(json_array_get(arcs, arc), directions[way].own_end);
            if (end < count) {
                links[arc].next[way] = entries[end].first_arc[way];
                entries[end].first_arc[way] = arc + 1;
            }
        }
    }
}

static void add_arcs(struct grid *grid, const struct unit *unit, const struct entry *entry,
                     enum direction way, const json_t *arcs, const struct arc_links *links,
                     size_t limit)
{
    size_t count = 0;
    for (size_t next = entry->first_arc[way]; next; next = links[next - 1].next[way]) {
        const json_t *arc = json_array_get(arcs, next - 1);
        if (++count > limit)
            continue;
        grid_skip(grid, 1);
        grid_add_amount(grid, unit, field_number(arc, unit->name));
        grid_add_amount(grid, unit, field_number(arc, unit->self_field));
        grid_add_calls(grid, arc);
        grid_add_function(grid, directions[way].arrow, field_text(arc, directions[way].far_end));
    }
    if (count > limit) {
        grid_skip(grid, grid->column_count - 1);
        grid_add(grid, "%s(%zu more)", directions[way].arrow, count - limit);
    }
}

static void add_function(struct grid *grid, const struct unit *unit, const struct entry *entry,
                         double whole)
{
    grid_add_percent(grid, entry->total, whole);
    grid_add_amount(grid, unit, entry->total);
    grid_add_amount(grid, unit, field_number(entry->function, unit->self_field));
    grid_add_calls(grid, entry->function);
    grid_add_function(grid, "", field_text(entry->function, "name"));
}

/* Returns how many there are. */
static size_t mark_asked_for(struct entry *entries, size_t count, const json_t *answer)
{
    const json_t *matches = json_object_get(answer, "matches");
    size_t marked = 0;
    for (size_t i = 0; i < json_array_size(matches) && i < count; i++) {
        size_t position = (size_t)json_integer_value(json_array_get(matches, i));
        if (position < count) {
            entries[position].is_asked_for = true;
            marked++;
        }
    }
    return matches ? marked : count;
}

static void add_entries(struct page *page, const json_t *answer)
{
    const json_t *functions = json_object_get(answer, "functions");
    const json_t *arcs = json_object_get(answer, "arcs");
    const struct unit *unit = field_unit(answer);
    size_t count = json_array_size(functions);
    AUTO_FREE struct entry *entries = calloc(count + 1, sizeof *entries);
    AUTO_FREE struct arc_links *links = calloc(json_array_size(arcs) + 1, sizeof *links);
    if (!entries || !links) {
        page->text.failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *function = json_array_get(functions, i);
        entries[i] =
            (struct entry){function, field_number(function, unit->total_field), i, false, {0}};
    }
    link_arcs(entries, count, arcs, links);
    size_t wanted = mark_asked_for(entries, count, answer);
    size_t shown = wanted < page->limit ? wanted : page->limit;
    qsort(entries, count, sizeof *entries, compare_entries);

    const struct grid_column columns[] = {
        {"%", "total", GRID_NUMBER, 0},       {"total", unit->name, GRID_NUMBER, 0},
        {"self", unit->name, GRID_NUMBER, 1}, {NULL, "calls", GRID_NUMBER, 0},
        {NULL, "name", GRID_ELASTIC, 0},
    };
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    for (size_t i = 0; i < shown; i++) {
        grid_skip(&grid, i ? LENGTH_OF(columns) : 0);
        add_function(&grid, unit, &entries[i], field_whole(answer));
        for (int way = 0; way < DIRECTIONS; way++)
            add_arcs(&grid, unit, &entries[i], way, arcs, links,
                     shown < wanted ? LIMITED_ARCS : SIZE_MAX);
    }
    page_add_grid(page, &grid, wanted - shown, "functions");
}

void lay_out_call_graph(struct page *page, const json_t *answer)
{
    page_add_summary(page, answer);
    if (json_array_size(json_object_get(answer, "functions"))) {
        page_say(page, "",
                 "Under each function are its callers (<-) and its callees (->), with the "
                 "%s measured in those calls.",
                 field_unit(answer)->is_time ? "time" : field_unit(answer)->name);
        buffer_add(&page->text, "\n");
        add_entries(page, answer);
    } else {
        page_say(page, "", NOTHING_RECORDED);
    }
    page_add_notes(page, answer);
}
