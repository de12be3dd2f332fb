/* Sums, writes and reads slices.
 *
 * Encoded, a slice is varints: its conditions, the number of series that it needs room for, then an
 * entry for each series in order. An entry is the step from the series before and a form, then what
 * the form leaves unsaid. The usual entry, a single sample, takes one or two bytes.
 *
 * With CONDITION_HAS_MERGES, each entry's way of merging lies between its step and its form, so
 * slices can be rolled up without their catalog. Signed amounts have their sign in the lowest bit.
 */
#include "daemon/encoding/slice.h"

#include "lib/base/clock.h"
#include "lib/base/reader.h"

enum form {
    ONE_SAMPLE,    /* one period, and a count of 1 */
    WHOLE_SAMPLES, /* a count follows, and the time is that many periods */
    FIRST_ONLY,
    BOTH,
    FORMS
};

enum { MERGE_BITS = 3, RESIDENT_UNIT = 1 << 10 };

/* Sorting one series takes about as long as looking at this many. */
enum { SORTING_COST = 64 };

static uint32_t higher(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

void conditions_merge(struct conditions *sum, struct conditions more)
{
    sum->rate_hz = higher(sum->rate_hz, more.rate_hz);
    sum->tick_hz = higher(sum->tick_hz, more.tick_hz);
    sum->flags |= more.flags;
    if (more.resident_bytes)
        sum->resident_bytes = more.resident_bytes;
}

bool slice_reserve(struct slice *slice, size_t series_count)
{
    if (series_count <= slice->amounts.count)
        return true;
    size_t more = series_count - slice->amounts.count;
    if (!ARRAY_RESERVE(&slice->amounts, more) || !ARRAY_RESERVE(&slice->merges, more) ||
        !ARRAY_RESERVE(&slice->touched, series_count - slice->touched.count))
        return false;
    memset(slice->amounts.items + slice->amounts.count, 0, more * sizeof(struct amounts));
    memset(slice->merges.items + slice->merges.count, MERGE_SUM, more);
    slice->amounts.count = slice->merges.count = series_count;
    return true;
}

static uint64_t period_of(struct conditions conditions)
{
    return (uint64_t)SECOND / higher(conditions.rate_hz, 1);
}

static enum form form_of(struct amounts amounts, uint64_t period)
{
    if (!amounts.second)
        return FIRST_ONLY;
    if (amounts.first != amounts.second * period)
        return BOTH;
    return amounts.second == 1 ? ONE_SAMPLE : WHOLE_SAMPLES;
}

static int compare_series(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void sort_touched(struct slice *slice)
{
    if (slice->touched.count < slice->amounts.count / SORTING_COST) {
        ARRAY_SORT(&slice->touched, compare_series);
        return;
    }
    for (uint32_t series = 0, found = 0; found < slice->touched.count; series++) {
        slice->touched.items[found] = series;
        found += slice_has(slice, series);
    }
}

static void write_conditions(struct buffer *out, struct conditions conditions)
{
    conditions.flags |= conditions.resident_bytes ? CONDITION_HAS_RESIDENT : 0;
    buffer_varint(out, conditions.rate_hz);
    buffer_varint(out, conditions.tick_hz);
    buffer_varint(out, conditions.flags);
    if (conditions.flags & CONDITION_HAS_RESIDENT)
        buffer_varint(out, conditions.resident_bytes / RESIDENT_UNIT);
}

static struct conditions read_conditions(struct reader *in)
{
    struct conditions conditions = {.rate_hz = (uint32_t)reader_varint(in)};
    conditions.tick_hz = (uint32_t)reader_varint(in);
    conditions.flags = (uint32_t)reader_varint(in);
    if (conditions.flags & CONDITION_HAS_RESIDENT)
        conditions.resident_bytes = reader_varint(in) * RESIDENT_UNIT;
    conditions.flags &= ~(uint32_t)CONDITION_HAS_RESIDENT;
    return conditions;
}

struct conditions slice_conditions(const void *bytes, size_t size)
{
    struct reader in = reader_of(bytes, size);
    return read_conditions(&in);
}

void slice_encode(struct slice *slice, struct buffer *out)
{
    sort_touched(slice);
    size_t count = slice->touched.count;
    write_conditions(out, slice->conditions);
    buffer_varint(out, count ? slice->touched.items[count - 1] + 1 : 0);

    uint64_t period = period_of(slice->conditions), previous = 0;
    ARRAY_EACH (series, &slice->touched) {
        struct amounts amounts = slice->amounts.items[*series];
        if (!(amounts.first | amounts.second))
            continue;
        if (merge_is_signed(slice->merges.items[*series]))
            amounts =
                (struct amounts){sign_to_low_bit(amounts.first), sign_to_low_bit(amounts.second)};
        enum form form = form_of(amounts, period);
        uint64_t step = *series - previous;
        if (slice->conditions.flags & CONDITION_HAS_MERGES)
            step = step << MERGE_BITS | slice->merges.items[*series];
        buffer_varint(out, step * FORMS + form);
        if (form == FIRST_ONLY || form == BOTH)
            buffer_varint(out, amounts.first);
        if (form == WHOLE_SAMPLES || form == BOTH)
            buffer_varint(out, amounts.second);
        previous = *series;
    }
}

static struct amounts read_amounts(struct reader *in, enum form form, uint64_t period)
{
    if (form == ONE_SAMPLE)
        return (struct amounts){period, 1};
    uint64_t number = reader_varint(in);
    if (form == WHOLE_SAMPLES)
        return (struct amounts){number * period, number};
    return (struct amounts){number, form == BOTH ? reader_varint(in) : 0};
}

bool slice_add_encoded(struct slice *slice, const void *bytes, size_t size, size_t series_limit,
                       struct error *error)
{
    struct reader in = reader_of(bytes, size);
    struct conditions conditions = read_conditions(&in);
    uint64_t series_count = reader_varint(&in);
    in.failed |= series_count > series_limit;
    if (!in.failed && !slice_reserve(slice, series_count))
        return error_no_memory(error);

    uint64_t period = period_of(conditions), series = 0;
    unsigned merge_bits = conditions.flags & CONDITION_HAS_MERGES ? MERGE_BITS : 0;
    while (in.left && !in.failed) {
        uint64_t head = reader_varint(&in);
        struct amounts amounts = read_amounts(&in, head % FORMS, period);
        series += head / FORMS >> merge_bits;
        in.failed |= series >= series_count;
        enum metric_merge merge = head / FORMS & ((1U << merge_bits) - 1);
        if (merge_is_signed(merge))
            amounts = (struct amounts){sign_from_low_bit(amounts.first),
                                       sign_from_low_bit(amounts.second)};
        if (!in.failed)
            slice_add(slice, (uint32_t)series, amounts, merge);
    }
    if (in.failed)
        return error_set(error, ERROR_BAD_FILE, "a slice is damaged");
    conditions_merge(&slice->conditions, conditions);
    return true;
}

static void forget_series(struct slice *slice, uint32_t series)
{
    slice->amounts.items[series] = (struct amounts){0};
    slice->merges.items[series] = MERGE_SUM;
}

void slice_keep_only_levels(struct slice *slice)
{
    size_t kept = 0;
    ARRAY_EACH (series, &slice->touched) {
        if (slice_is_level(slice, *series))
            slice->touched.items[kept++] = *series;
        else
            forget_series(slice, *series);
    }
    slice->touched.count = kept;
}

void slice_clear(struct slice *slice)
{
    ARRAY_EACH (series, &slice->touched)
        forget_series(slice, *series);
    slice->touched.count = 0;
    slice->conditions = (struct conditions){0};
}

void slice_reset(struct slice *slice)
{
    slice_clear(slice);
    slice->amounts.count = slice->merges.count = 0;
}

void slice_free(struct slice *slice)
{
    ARRAY_FREE(&slice->amounts);
    ARRAY_FREE(&slice->merges);
    ARRAY_FREE(&slice->touched);
    slice->conditions = (struct conditions){0};
}
