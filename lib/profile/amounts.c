/* Writes amounts, and lists the metrics. */
#include "lib/profile/amounts.h"

#include <stdio.h>

struct short_text amount_number(const struct unit *unit, double amount)
{
    struct short_text number;
    snprintf(number.text, sizeof number.text, "%.*f", unit->decimals, amount);
    return number;
}

struct short_text amount_phrase(const struct unit *unit, double amount)
{
    struct short_text phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s %s", amount_number(unit, amount).text,
             unit->symbol);
    return phrase;
}

void add_metric_names(struct buffer *out, const char *separator)
{
    size_t start = out->size;
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++)
        if (metric_makes_profile(metric))
            buffer_printf(out, "%s%s", out->size > start ? separator : "", metric->name);
}
