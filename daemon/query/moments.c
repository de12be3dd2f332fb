/* Sums slices point by point, and keeps the series whose samples are still in the profile. */
#include "daemon/query/moments.h"

#include "daemon/encoding/slice.h"
#include "daemon/store/rollup.h"
#include "lib/base/cleanup.h"
#include "lib/profile/points.h"

/* Past this a profile gets fewer points, so that its file stays small. */
enum { MAX_MOMENTS = 1 << 20, COARSER = 4 };

struct filling {
    struct profile *profile;
    struct sample_key *keys; /* as the origins', but as they are now; NO_ID for a metric if gone */
    const struct catalog_samples *catalog;
    const struct catalog_levels *levels;
    struct slice sum; /* of that catalog's slices in the next */
    uint32_t point;
    struct error *error;
};

uint32_t *origins_add_catalog(struct sample_origins *origins, int64_t catalog, struct window window,
                              size_t series_count)
{
    uint32_t *samples = calloc(series_count + 1, sizeof *samples);
    if (samples && !ARRAY_PUSH(&origins->catalogs,
                               (struct catalog_samples){catalog, window, series_count, samples}))
        free(TAKE(samples));
    return samples;
}

bool origins_finish(struct sample_origins *origins, struct profile *profile)
{
    origins->thread_count = profile->threads.count;
    for (uint32_t id = 0; id < profile->threads.count; id++)
        profile->threads.items[id].first_id = id;
    ARRAY_EACH (sample, &profile->samples)
        if (!ARRAY_PUSH(&origins->keys, sample->key))
            return false;
    return true;
}

void origins_free(struct sample_origins *origins)
{
    ARRAY_EACH (catalog, &origins->catalogs)
        free(catalog->samples);
    ARRAY_FREE(&origins->catalogs);
    ARRAY_EACH (catalog, &origins->levels)
        free(catalog->origins);
    ARRAY_FREE(&origins->levels);
    ARRAY_FREE(&origins->keys);
}

static bool find_kept_samples(struct filling *filling, const struct sample_origins *origins,
                              bool by_sample)
{
    struct profile *profile = filling->profile;
    AUTO_FREE uint32_t *threads = calloc(origins->thread_count + 1, sizeof *threads); /* plus one */
    /* A table that was filled as an array is indexed only when something is interned. */
    struct sample_key first =
        profile->samples.count ? profile->samples.items->key : (struct sample_key){0};
    if (!threads || (profile->samples.count && !TABLE_INTERN(&profile->samples, &first)))
        return false;
    for (uint32_t id = 0; id < profile->threads.count; id++)
        threads[profile->threads.items[id].first_id] = id + 1;
    for (size_t i = 0; i < origins->keys.count; i++) {
        struct sample_key key = origins->keys.items[i];
        bool lost_thread = key.thread != NO_ID && !threads[key.thread];
        key.thread = key.thread == NO_ID ? NO_ID : threads[key.thread] - 1;
        bool is_kept = !lost_thread && TABLE_FIND(&profile->samples, &key);
        filling->keys[i] = by_sample ? key : (struct sample_key){NO_ID, NO_ID, 0, key.metric};
        filling->keys[i].metric = is_kept ? key.metric : NO_ID;
    }
    return true;
}

static void end_point(struct filling *filling)
{
    ARRAY_EACH (series, &filling->sum.touched) {
        uint32_t position = filling->catalog->samples[*series];
        uint32_t metric = position ? filling->keys[position - 1].metric : NO_ID;
        if (metric == NO_ID || metrics[metric].merge == MERGE_GREATEST_PAIR)
            continue;
        /* A heat map shows when calls were made, and not the time that they took. */
        struct amounts amounts = filling->sum.amounts.items[*series];
        profile_add_moment(filling->profile,
                           (struct moment_key){filling->keys[position - 1], filling->point},
                           metric == METRIC_LATENCY ? amounts.second : amounts.first);
    }
    slice_clear(&filling->sum);
}

static bool has_too_many(const struct profile *profile)
{
    return profile->moments.count > MAX_MOMENTS &&
           profile->moments.count > 2 * profile->samples.count;
}

static bool add_slice(void *context, const struct slice_row *row)
{
    struct filling *filling = context;
    uint32_t point = profile_point_at(filling->profile, row->to_ns);
    if (point != filling->point)
        end_point(filling);
    filling->point = point;
    return has_too_many(filling->profile) ||
           slice_add_encoded(&filling->sum, row->data.data, row->data.size,
                             filling->catalog->series_count, filling->error);
}

static void add_change(struct filling *filling, uint32_t position, int64_t ns, uint64_t amount)
{
    if (position && filling->keys[position - 1].metric != NO_ID)
        profile_add_moment(filling->profile,
                           (struct moment_key){filling->keys[position - 1],
                                               profile_point_at(filling->profile, ns)},
                           amount);
}

/* A level's moments are its changes, and the first point has all that came before. */
static void add_level(struct filling *filling, struct level_origin origin, int64_t ns,
                      uint64_t amount)
{
    if (ns >= origin.until_ns)
        return;
    add_change(filling, origin.held, ns, amount);
    if (ns > filling->levels->start_ns)
        add_change(filling, origin.growth, ns, amount);
    if (origin.until_ns <= filling->levels->window.to_ns) {
        add_change(filling, origin.held, origin.until_ns, 0 - amount);
        add_change(filling, origin.growth, origin.until_ns, 0 - amount);
    }
}

static bool add_slice_of_levels(void *context, const struct slice_row *row)
{
    struct filling *filling = context;
    slice_clear(&filling->sum);
    if (has_too_many(filling->profile))
        return true;
    if (!slice_add_encoded(&filling->sum, row->data.data, row->data.size,
                           filling->levels->series_count, filling->error))
        return false;
    ARRAY_EACH (series, &filling->sum.touched)
        add_level(filling, filling->levels->origins[*series], row->to_ns,
                  filling->sum.amounts.items[*series].first);
    return true;
}

static bool add_catalogs(struct filling *filling, struct view *view,
                         const struct sample_origins *origins)
{
    ARRAY_EACH (catalog, &origins->catalogs) {
        filling->catalog = catalog;
        if (!view_slices(view, catalog->catalog, catalog->window, true, add_slice, filling))
            return false;
        end_point(filling);
        slice_reset(&filling->sum);
    }
    ARRAY_EACH (levels, &origins->levels) {
        filling->levels = levels;
        if (!view_slices(view, levels->catalog, levels->window, true, add_slice_of_levels, filling))
            return false;
        slice_reset(&filling->sum);
    }
    return true;
}

static int64_t stored_width(const void *now_ns, int64_t from_ns)
{
    return rollup_width_ns(*(const int64_t *)now_ns - from_ns);
}

bool moments_fill(struct profile *profile, struct view *view, const struct sample_origins *origins,
                  size_t points, bool by_sample, struct error *error)
{
    AUTO_FREE struct sample_key *keys = calloc(origins->keys.count + 1, sizeof *keys);
    struct filling filling = {.profile = profile, .keys = keys, .error = error};
    int64_t now_ns = realtime_ns();
    bool is_filled =
        (keys && find_kept_samples(&filling, origins, by_sample)) || error_no_memory(error);
    /* One point asked for is two at most, which cannot be too many. */
    for (; is_filled; points = (points + COARSER - 1) / COARSER) {
        profile_plan_points(profile, points, stored_width, &now_ns);
        is_filled =
            (!profile->failed || error_no_memory(error)) && add_catalogs(&filling, view, origins);
        if (!has_too_many(profile) || points == 1)
            break;
    }
    slice_free(&filling.sum);
    return is_filled && (!profile->failed || error_no_memory(error));
}
