/* An exec that is made by number. Host threads. */
#ifndef AGENT_HOST_EXEC_H
#define AGENT_HOST_EXEC_H

/* Does for SYS_execve and SYS_execveat what the wrappers do, and makes the call. `words` are the
 * call's five arguments. Sets errno. */
int exec_by_number(long number, const long words[5]);

#endif
