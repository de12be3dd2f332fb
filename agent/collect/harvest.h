/* One round of moving what the threads recorded into the open batch. Only the sender uses this. */
#ifndef AGENT_COLLECT_HARVEST_H
#define AGENT_COLLECT_HARVEST_H

#include "agent/collect/ledger.h"

/* While paused, it discards what it reads. */
void harvest(enum settling settling);

#endif
