/* Lists a module's split calls by cache line. Runs in the sender. */
#include "agent/patch/split_calls.h"

#include "agent/patch/stubs.h"

static size_t size_for(size_t line_count)
{
    return sizeof(struct split_calls) + line_count * sizeof(struct split_call);
}

struct split_calls *split_calls_list(const struct survey *survey, int32_t array)
{
    uintptr_t first_line = survey->address - survey->address % CACHE_LINE_SIZE;
    size_t line_count = (survey->address + survey->code_size - first_line) / CACHE_LINE_SIZE + 1;
    struct split_calls *calls = sys_map(size_for(line_count));
    if (!calls)
        return NULL;
    *calls = (struct split_calls){first_line, line_count, array};
    for (uint32_t i = 0; i < survey->site_count; i++) {
        const struct call_site *site = &survey->sites[i];
        if (site_is_split(survey, site))
            calls->lines[(survey->address + site->end - first_line) / CACHE_LINE_SIZE] =
                (struct split_call){survey->functions[site->callee].start - site->end,
                                    (i + 1) * sizeof(struct slot)};
    }
    return calls;
}

void split_calls_free(struct split_calls *calls)
{
    if (calls)
        sys_unmap(calls, size_for(calls->line_count));
}
