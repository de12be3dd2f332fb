/* What the signal handler's first instructions need to know. sampler.c checks each value. */
#ifndef AGENT_SAMPLE_SIGNAL_LAYOUT_H
#define AGENT_SAMPLE_SIGNAL_LAYOUT_H

#define SIGNAL_CODE_TIMER (-2)
#define SIGINFO_CODE 8
#define SIGINFO_VALUE 24
#define THREAD_HANDLER_STACK 0

#endif
