/* Writes amounts, and lists the metrics. */
#include "lib/profile/amounts.h"

#include <math.h>
#include <stdio.h>

/* Whatever a block's size, its sample's variance is at most the square of the interval. */
double heap_error(const struct profile *profile, double samples)
{
    return profile->heap.widest_interval * sqrt(samples);
}

/* In three digits, and in thousands, as a SIZE is. */
static struct short_text with_prefix(const struct unit *unit, double amount)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t step = 0;
    for (; fabs(amount) >= 999.5 && step + 1 < LENGTH_OF(prefixes); step++)
        amount /= 1000;
    int decimals = !step || fabs(amount) >= 99.95 ? 0 : fabs(amount) >= 9.995 ? 1 : 2;
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%.*f %s%s", decimals, amount, prefixes[step],
             unit->symbol);
    return text;
}

struct short_text amount_number(const struct unit *unit, double amount)
{
    if (unit->has_prefixes)
        return with_prefix(unit, amount);
    struct short_text number;
    snprintf(number.text, sizeof number.text, "%.*f", unit->decimals, amount);
    return number;
}

struct short_text amount_phrase(const struct unit *unit, double amount)
{
    if (unit->has_prefixes)
        return with_prefix(unit, amount);
    struct short_text phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s %s", amount_number(unit, amount).text,
             unit->symbol);
    return phrase;
}

void add_metric_names(struct buffer *out, const char *separator)
{
    size_t start = out->size;
    for (int variants = 0; variants <= 1; variants++)
        for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++)
            if (metric_makes_profile(metric) && metric_is_variant(metric) == variants)
                buffer_printf(out, "%s%s", out->size > start ? separator : "", metric->name);
}
