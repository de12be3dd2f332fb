/* Moves the sites' sums into the batch. Only the sender uses this. */
#ifndef AGENT_SOURCES_HEAP_REPORT_H
#define AGENT_SOURCES_HEAP_REPORT_H

/* What was allocated since the last call, and how what is held changed. Sites of earlier watches
 * are passed over. */
void report_changes(void);

/* All that has been reported as held, as changes from nothing. */
void report_holdings(void);

#endif
