/* Keeps refusals from one order's start to its answer. Runs in the sender. */
#include "agent/batch/refusals.h"

enum { MOST_REFUSALS = 4 * WIRE_MAX_TIMED };

/* No vector, since a fork may come at any moment. */
static struct wire_refusal *refusals;
static size_t count;

void refusals_add(uint64_t address, enum obstacle obstacle)
{
    if (!refusals)
        refusals = sys_map(MOST_REFUSALS * sizeof *refusals);
    if (refusals && count < MOST_REFUSALS)
        refusals[count++] = (struct wire_refusal){.address = address, .obstacle = obstacle};
}

void refusals_take(struct frame_writer *writer)
{
    if (writer && count)
        frame_add(writer, refusals, count * sizeof *refusals);
    count = 0;
}
