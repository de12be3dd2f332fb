/* Joins the choices of everyone who wants calls counted. */
#include "daemon/runs/counted.h"

#include "lib/symbols/names/choice.h"

static bool run_counts(const struct run *run)
{
    struct run_setting setting = run->row.settings[SETTING_COUNTING];
    return setting.generation ? setting.value : run->counts_from_launch;
}

bool counted_choice(const struct stream *stream, struct buffer *choice)
{
    const struct run *run = stream->run;
    const char *lasting =
        run_counts(run) ? setting_text(&run->row.settings[SETTING_COUNTING]) : NULL;
    if (stream->has_own_choice)
        lasting = stream->own_choice;
    bool is_on = lasting, has_usual = lasting && !*lasting;
    choice_add(choice, lasting ? lasting : "");
    ARRAY_EACH (lease, &run->leases) {
        if (!run_lease_applies(lease, WIRE_OP_COUNT, stream->row.pid))
            continue;
        is_on = true;
        has_usual |= !*lease->functions;
        choice_add(choice, lease->functions);
    }
    if (has_usual && choice->size)
        choice_add(choice, USUAL_CHOICE_LINE);
    return is_on;
}

bool counted_choose_for(struct stream *stream, const char *functions)
{
    char *copy = functions ? strdup(functions) : NULL;
    if (functions && !copy)
        return false;
    free(stream->own_choice);
    stream->own_choice = copy;
    stream->has_own_choice = true;
    return true;
}

uint32_t counted_renew(struct run *run)
{
    return run_set(run, SETTING_COUNTING, run_counts(run), NULL);
}
