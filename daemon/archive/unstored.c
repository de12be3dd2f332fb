/* Names the runs in parcels that were not written. */
#include "daemon/archive/unstored.h"

#include "lib/base/timestamp.h"

enum { MAX_NAMED_RUNS = 8 };

static void add_runs(struct buffer *out, const struct runs *runs)
{
    size_t count = 0;
    const struct run *run;
    TAILQ_FOREACH (run, &runs->all, link)
        if (run_is_unstored(run) && count++ < MAX_NAMED_RUNS)
            buffer_printf(out, "%s%.100s (@%lld)", count > 1 ? ", " : " of ", run->row.name,
                          (long long)run->row.id);
    if (count > MAX_NAMED_RUNS)
        buffer_printf(out, " and %zu more runs", count - MAX_NAMED_RUNS);
}

bool unstored_describe(const struct runs *runs, struct error *error)
{
    AUTO_BUFFER struct buffer what = {0};
    add_runs(&what, runs);
    int64_t from_ns = FOREVER;
    ARRAY_EACH (parcel, &runs->outbox->sealed.list)
        ARRAY_EACH (slice, &(*parcel)->slices)
            from_ns = earlier(from_ns, slice->from_ns);
    if (from_ns != FOREVER)
        buffer_printf(&what, ", since %s,", time_format_zoned(from_ns).text);
    return error_set(error, ERROR_FAILED,
                     "the latest history%s was not stored in %s (%s). Processes that still run "
                     "send theirs to the next daemon, and the rest is lost",
                     buffer_text(&what), runs->settings->state_dir, error->message);
}
