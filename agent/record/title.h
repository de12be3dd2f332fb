/* The title that a process gives itself by writing over its first argument. Safe everywhere.
 * Nothing past that argument's end is read, since the others may hold secrets. */
#ifndef AGENT_RECORD_TITLE_H
#define AGENT_RECORD_TITLE_H

#include "agent/base/sys.h"
#include "common/own_labels.h"

/* Copies the title, with a NUL, and returns its length. 0 if there is none. */
size_t title_read(char title[TITLE_SIZE]);

#endif
