/* Spreads each slice's CPU time over the steps that it touches. */
#include "daemon/query/timeline.h"

#include <math.h>

#include "daemon/query/resident.h"

/* In steps from the start of the stretch. */
static double position_of(const struct timeline *timeline, int64_t ns)
{
    double start = (double)timeline->stretch.from_ns;
    return ((double)ns - start) / fmax((double)timeline->stretch.to_ns - start, 1) *
           (double)timeline->points;
}

static bool spread(void *context, const struct slice_row *row)
{
    struct timeline *timeline = context;
    double last = (double)timeline->points, seconds = (double)row->cpu_ns / 1e9;
    double to = fmin(fmax(position_of(timeline, row->to_ns), 1e-6), last);
    double from = fmin(position_of(timeline, row->from_ns), to - 1e-6);
    for (size_t step = (size_t)fmax(from, 0); (double)step < to; step++)
        timeline->cpu_seconds[step] +=
            seconds * (fmin(to, (double)step + 1) - fmax(from, (double)step)) / (to - from);
    return true;
}

static bool add_resident(struct timeline *timeline, struct view *view, int64_t run)
{
    struct window stretch = timeline->stretch;
    int64_t ends_ns[MAX_TIMELINE_POINTS];
    int64_t step_ns = (stretch.to_ns - stretch.from_ns) / later((int64_t)timeline->points, 1);
    for (size_t i = 0; i < timeline->points; i++)
        ends_ns[i] = stretch.to_ns - step_ns * (int64_t)(timeline->points - 1 - i);
    return resident_add_run(view, run, stretch, stretch.from_ns, ends_ns, timeline->points,
                            timeline->resident_bytes);
}

bool timeline_fill(struct timeline *timeline, struct view *view, int64_t run)
{
    struct window *stretch = &timeline->stretch;
    stretch->from_ns = earlier(later(stretch->from_ns, view_trimmed_ns(view, run)), stretch->to_ns);
    AUTO_TABLE struct ids catalogs = {0};
    if (!view_catalogs(view, run, &catalogs))
        return false;
    ARRAY_EACH (catalog, &catalogs.table)
        view_slices(view, catalog->key, *stretch, false, spread, timeline);
    return add_resident(timeline, view, run);
}
