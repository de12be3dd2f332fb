/* What the signal handler's first instructions need to know. sampler.c checks it. */
#ifndef AGENT_SOURCES_CPU_SIGNAL_LAYOUT_H
#define AGENT_SOURCES_CPU_SIGNAL_LAYOUT_H

#define THREAD_HANDLER_STACK 0

#endif
