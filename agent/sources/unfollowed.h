/* Says in the profile that a program was started which the agent cannot follow into. */
#ifndef AGENT_SOURCES_UNFOLLOWED_H
#define AGENT_SOURCES_UNFOLLOWED_H

#include "agent/sources/source.h"

/* Host thread, or a child of vfork, just before it starts that program. It takes no lock and makes
 * no change that the host could see. Of several between two harvests, one is named. */
void unfollowed_check(const char *program, char *const environment[]);

extern const struct source unfollowed_source;

#endif
