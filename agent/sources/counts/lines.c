/* Reports the blocks in the arc tables, which calls.c looks after. Runs in the sender. */
#include "agent/sources/counts/lines.h"

#include "agent/gmon/gmon_out.h"
#include "agent/modules/modules.h"
#include "agent/sources/counts/arc_table.h"

static void take_block(struct thread *thread, uintptr_t no_caller, uintptr_t block, uint64_t count)
{
    (void)no_caller;
    if (settings[SETTING_PAUSED])
        return;
    const struct module *module = modules_find(block);
    if (module) {
        batch_add_block(thread, module_address(module, block), count);
        gmon_add_block(module_address(module, block), count);
    } else {
        batch_add_losses(0, count);
    }
}

static void harvest(enum harvest_kind kind)
{
    (void)kind;
    arc_tables_harvest(ARC_OF_BLOCK, take_block);
}

const struct source lines_source = {.harvest = harvest};
