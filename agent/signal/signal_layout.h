/* What the signal handler's first instructions need to know. sample_signal.c checks it. */
#ifndef AGENT_SIGNAL_SIGNAL_LAYOUT_H
#define AGENT_SIGNAL_SIGNAL_LAYOUT_H

#define THREAD_HANDLER_STACK 0

#endif
