/* Recognises modules whose code must be left as it is. Only the sender uses this. */
#ifndef AGENT_PATCH_RUNTIMES_H
#define AGENT_PATCH_RUNTIMES_H

#include "agent/modules/module.h"
#include "common/code/obstacle.h"

struct runtime {
    enum obstacle obstacle;
    bool may_switch_stacks; /* it links to swapcontext */
    bool is_built_with_pg;
};

struct runtime runtime_of(const struct module *module);

#endif
