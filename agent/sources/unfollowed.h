/* Says in the profile that a program was started which the agent cannot follow into. */
#ifndef AGENT_SOURCES_UNFOLLOWED_H
#define AGENT_SOURCES_UNFOLLOWED_H

#include "agent/sources/source.h"

enum program_search { PROGRAM_BY_PATH, PROGRAM_BY_SEARCH };

/* Host thread, or a child of vfork, just before it starts that program. It takes no lock and makes
 * no change that the host could see. Up to 16 different programs are judged at each harvest. */
void unfollowed_check(const char *program, enum program_search search, char *const environment[]);

extern const struct source unfollowed_source;

#endif
