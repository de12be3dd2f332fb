/* Turns an answer into top's rows. */
#include "client/commands/top/view.h"

#include "client/base/output.h"
#include "client/render/annotation_text.h"
#include "lib/base/text.h"

void row_identity_set(struct row_identity *identity, const struct view_row *row)
{
    row_identity_free(identity);
    identity->role = row->role;
    identity->tid = row->tid;
    buffer_add(&identity->name, row->name);
    buffer_add(&identity->module, row->module);
}

bool row_identity_matches(const struct row_identity *identity, const struct view_row *row)
{
    return identity->role == row->role && identity->tid == row->tid &&
           !strcmp(buffer_text(&identity->name), row->name) &&
           !strcmp(buffer_text(&identity->module), row->module);
}

void row_identity_free(struct row_identity *identity)
{
    buffer_free(&identity->name);
    buffer_free(&identity->module);
    *identity = (struct row_identity){0};
}

const char *view_question(const struct view *view)
{
    static const char *const questions[] = {[PAGE_FUNCTIONS] = "flat",
                                            [PAGE_THREADS] = "threads",
                                            [PAGE_RELATIVES] = "graph",
                                            [PAGE_SOURCE] = "annotate"};
    return questions[view->page];
}

bool view_narrow(const struct view *view, json_t *request)
{
    if (view->metric && !view->metric->includes_waiting)
        json_object_del(request, "state");
    return !(view->thread.tid &&
             json_object_set_new(request, "thread",
                                 json_sprintf("%" JSON_INTEGER_FORMAT, view->thread.tid))) &&
           !(view->metric &&
             json_object_set_new(request, "metric", json_string(view->metric->name))) &&
           !(view->page == PAGE_SOURCE &&
             json_object_set_new(request, "function",
                                 text_to_json(buffer_text(&view->subject.name))));
}

void view_set_answer(struct view *view, json_t *answer, const struct error *problem)
{
    view->rows.count = 0;
    json_decref(view->answer);
    view->answer = answer;
    view->problem = answer || !problem ? (struct error){0} : *problem;
}

double view_seconds(const struct view *view)
{
    return (double)(field_time(view->answer, "to") - field_time(view->answer, "from")) / 1e9;
}

/* What the answer's figures are divided by. */
struct scales {
    double total;
    double window_seconds;
    const json_t *answer;
};

static struct scales scales_of(const struct view *view)
{
    return (struct scales){field_number(view->answer, field_unit(view->answer)->total_field),
                           view_seconds(view), view->answer};
}

static double ratio(const json_t *object, const char *key, double whole)
{
    if (!field_is_number(object, key))
        return -1;
    return whole > 0 ? field_number(object, key) / whole : 0;
}

/* `times` is the function itself, or an arc to or from it. */
static struct view_row function_row(const json_t *function, const json_t *times,
                                    const struct scales *scales, enum row_role role)
{
    const struct unit *unit = field_unit(scales->answer);
    double percent = unit->is_time ? scales->total / 100 : 1; /* the heap is shown as it is */
    const json_t *callee = times == function
                               ? function
                               : json_array_get(json_object_get(scales->answer, "functions"),
                                                (size_t)field_integer(times, "callee_index"));
    double counted_seconds = scales->window_seconds * field_counted_share(scales->answer, callee);
    return (struct view_row){
        .role = role,
        .name = field_text(function, "name"),
        .module = field_text(function, "module"),
        .figures = {ratio(times, unit->self_field, percent),
                    ratio(times, times == function ? unit->total_field : unit->name, percent),
                    ratio(times, "calls", counted_seconds)},
    };
}

static bool add_row(struct view *view, struct view_row row)
{
    const char *filter = buffer_text(&view->filter), *slash = strrchr(row.module, '/');
    bool wanted = view->page == PAGE_RELATIVES || strcasestr(row.name, filter) ||
                  strcasestr(slash ? slash + 1 : row.module, filter);
    return !wanted || ARRAY_PUSH(&view->rows, row);
}

static bool add_functions(struct view *view, const struct scales *scales)
{
    const json_t *functions = json_object_get(view->answer, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const json_t *function = json_array_get(functions, i);
        if (!add_row(view, function_row(function, function, scales, ROLE_SUBJECT)))
            return false;
    }
    return true;
}

static bool add_threads(struct view *view, const struct scales *scales)
{
    const json_t *threads = json_object_get(view->answer, "threads");
    double percent = scales->window_seconds / 100;
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        struct view_row row = {
            .role = ROLE_SUBJECT,
            .name = field_text(thread, "name"),
            .module = field_text(thread, "executable"),
            .tid = field_integer(thread, "tid"),
            .figures = {ratio(thread, "cpu_seconds", percent),
                        ratio(thread, "user_seconds", percent),
                        ratio(thread, "system_seconds", percent)},
        };
        if (!add_row(view, row))
            return false;
    }
    return true;
}

static bool add_relatives(struct view *view, const struct scales *scales)
{
    const json_t *functions = json_object_get(view->answer, "functions"), *subject = NULL;
    for (size_t i = 0; i < json_array_size(functions) && !subject; i++) {
        const json_t *function = json_array_get(functions, i);
        struct view_row row = function_row(function, function, scales, ROLE_SUBJECT);
        if (!row_identity_matches(&view->subject, &row))
            continue;
        subject = function;
        if (!add_row(view, row))
            return false;
    }

    const json_t *arcs = json_object_get(view->answer, "arcs");
    for (size_t i = 0; subject && i < json_array_size(arcs); i++) {
        const json_t *arc = json_array_get(arcs, i);
        const json_t *caller =
            json_array_get(functions, (size_t)field_integer(arc, "caller_index"));
        const json_t *callee =
            json_array_get(functions, (size_t)field_integer(arc, "callee_index"));
        if ((callee == subject && !add_row(view, function_row(caller, arc, scales, ROLE_CALLER))) ||
            (caller == subject && !add_row(view, function_row(callee, arc, scales, ROLE_CALLEE))))
            return false;
    }
    return true;
}

static bool add_source(struct view *view, const struct scales *scales)
{
    struct page page = {.width = view->width ? view->width : UNLIMITED_WIDTH, .limit = SIZE_MAX};
    if (scales->answer)
        lay_out_annotation(&page, scales->answer, (struct source_folders){0}, true);
    buffer_free(&view->source);
    view->source = page.text;
    for (char *rest = page.text.data; rest && *rest;)
        if (!ARRAY_PUSH(&view->rows, (struct view_row){.name = strsep(&rest, "\n"), .module = ""}))
            return false;
    return !page.text.failed;
}

static int compare_rows(const void *left, const void *right, void *sort_pointer)
{
    const struct view_row *a = left, *b = right;
    unsigned sort = *(const unsigned *)sort_pointer;
    int order = COMPARE(a->role, b->role);
    for (unsigned i = 0; !order && sort != SORT_BY_NAME && i < VIEW_FIGURES; i++) {
        unsigned column = (sort + i) % VIEW_FIGURES;
        order = COMPARE(b->figures[column], a->figures[column]);
    }
    if (!order)
        order = strcmp(a->name, b->name);
    if (!order)
        order = strcmp(a->module, b->module);
    return order ? order : COMPARE(a->tid, b->tid);
}

bool view_update(struct view *view)
{
    static bool (*const adders[])(struct view *, const struct scales *) = {
        [PAGE_FUNCTIONS] = add_functions,
        [PAGE_THREADS] = add_threads,
        [PAGE_RELATIVES] = add_relatives,
        [PAGE_SOURCE] = add_source,
    };
    struct scales scales = scales_of(view);
    view->rows.count = 0;
    if (!adders[view->page](view, &scales))
        return false;
    if (view->rows.count && view->page != PAGE_SOURCE)
        qsort_r(view->rows.items, view->rows.count, sizeof *view->rows.items, compare_rows,
                &view->sort);
    return true;
}

void view_free(struct view *view)
{
    buffer_free(&view->filter);
    buffer_free(&view->source);
    row_identity_free(&view->subject);
    row_identity_free(&view->thread);
    json_decref(view->answer);
    ARRAY_FREE(&view->rows);
}
