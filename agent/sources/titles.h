/* Tells the daemon the process's title when it changes. Samples carry it too, but an idle process
 * has none. */
#ifndef AGENT_SOURCES_TITLES_H
#define AGENT_SOURCES_TITLES_H

#include "agent/sources/source.h"

extern const struct source titles_source;

#endif
