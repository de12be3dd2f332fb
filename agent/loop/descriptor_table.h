/* Gives the sender an empty descriptor table of its own. The host can then neither close nor reuse
 * a descriptor of ours, nor pass one to a child. */
#ifndef AGENT_LOOP_DESCRIPTOR_TABLE_H
#define AGENT_LOOP_DESCRIPTOR_TABLE_H

#include "agent/base/sys.h"

enum table_method {
    TABLE_BY_CLOSE_RANGE, /* Linux 5.9 */
    TABLE_BY_CLONE,       /* the thread is born with a copy; Docker allows this and not unshare */
    TABLE_BY_UNSHARE,     /* for emulators, which know only pthread_create's flags */
};

/* Any thread. */
bool descriptor_table_has_close_range(void);

/* Sender. After false it must open and close nothing. */
bool descriptor_table_take(enum table_method method);

#endif
