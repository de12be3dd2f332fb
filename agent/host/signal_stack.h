/* Keeps our signal off an alternate stack that may have no room for it. Host threads. */
#ifndef AGENT_HOST_SIGNAL_STACK_H
#define AGENT_HOST_SIGNAL_STACK_H

#include <signal.h>

/* At an attach, since the host has set up its threads' stacks unseen. */
void signal_stack_catch_up(void);

/* Before a sigaltstack with this argument, which may be any pointer. */
void signal_stack_prepare(const stack_t *stack);

/* After an rt_sigaction that was made by number and succeeded, with its arguments. */
void signal_stack_follow_action(int number, const void *action, void *old);

#endif
