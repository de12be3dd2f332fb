/* Has the maps read for each harvest, and reports names that come after their samples. source.h
 * says where each part runs. */
#include "agent/sources/jit/jit.h"

#include "agent/batch/backlog.h"
#include "agent/batch/batch_names.h"
#include "agent/jit/generated.h"

static bool start(int64_t process_ns)
{
    (void)process_ns;
    generated_start();
    return true;
}

static void begin_harvest(enum harvest_kind kind)
{
    generated_begin_round(kind != HARVEST_ROUTINE);
}

static void harvest(enum harvest_kind kind)
{
    bool may_split = kind != HARVEST_ROUTINE || backlog_is_flowing();
    while (generated_name_reserved(batch_names_add_late) && may_split && !batch_is_empty() &&
           batch_seal())
        continue;

    char sentence[256];
    struct text text = TEXT_IN(sentence);
    if (generated_explain(&text))
        batch_add_note(sentence);
}

const struct source jit_source = {
    .start = start,
    .sender_end = generated_close,
    .stop = generated_free,
    .begin_harvest = begin_harvest,
    .harvest = harvest,
};
