/* Takes in a process that was running before its stream began. Only the sender uses this. */
#ifndef AGENT_LOOP_CATCH_UP_H
#define AGENT_LOOP_CATCH_UP_H

/* As the sender starts. Does nothing unless gprofctl has just attached. */
void catch_up_with_host(void);

#endif
