/* Restores the host's code as the agent leaves. Only the sender uses this. */
#ifndef AGENT_LOOP_TAKE_BACK_H
#define AGENT_LOOP_TAKE_BACK_H

#include "wire.h"

/* Nothing can be restored afterwards, so this lasts for as long as it gets anywhere and the host
 * does not need the sender. */
enum wire_leftover take_back_patches(void);

#endif
