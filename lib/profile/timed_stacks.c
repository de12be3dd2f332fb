/* Turns the moments of samples' copies into those of the samples. */
#include "lib/profile/timed_stacks.h"

#include "lib/profile/points.h"

static uint32_t own_stack(const struct profile *profile, uint32_t stack)
{
    for (struct timed_stack call;
         stack != NO_ID && (call = timed_stack_read(profile, stack)).has_number;)
        stack = call.rest;
    return stack;
}

void timed_moments_replace(struct profile *profile)
{
    TAKE_TABLE(moments, profile->moments);
    ARRAY_EACH (moment, &moments) {
        struct moment_key key = moment->key;
        const struct metric *metric = &metrics[key.sample.metric];
        if (!metric->is_of_timed_calls || !TABLE_FIND(&profile->samples, &key.sample))
            continue;
        profile_add_moment(profile, key, moment->amount);
        if (!metric->copy_of)
            continue;
        key.sample.metric = metric_id_of(metric->copy_of);
        key.sample.stack = own_stack(profile, key.sample.stack);
        if (TABLE_FIND(&profile->samples, &key.sample))
            profile_add_moment(profile, key, moment->amount);
    }
}
