/* Executions of basic blocks, from code built with -fsanitize-coverage=trace-pc. */
#ifndef AGENT_SOURCES_COUNTS_LINES_H
#define AGENT_SOURCES_COUNTS_LINES_H

#include "agent/sources/source.h"

extern const struct source lines_source;

#endif
