/* One round of moving what the threads recorded into the open batch. Only the sender uses this. */
#ifndef AGENT_LOOP_HARVEST_H
#define AGENT_LOOP_HARVEST_H

#include "agent/sources/source.h"

/* While paused, it discards what it reads. */
void harvest(enum harvest_kind kind);

#endif
