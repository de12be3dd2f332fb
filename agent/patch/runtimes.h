/* Recognises modules whose code must be left as it is. Only the sender uses this. */
#ifndef AGENT_PATCH_RUNTIMES_H
#define AGENT_PATCH_RUNTIMES_H

#include "agent/modules/module.h"
#include "common/code/obstacle.h"

/* Also says whether the module links to a function that switches stacks. */
enum obstacle runtimes_check(const struct module *module, const struct elf_headers *headers,
                             bool *may_switch_stacks);

#endif
